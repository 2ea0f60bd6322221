// A virtual thread leaves its carrier deep in its calls, comes back, and then pins it.
import java.util.concurrent.Executors;
import java.util.concurrent.ExecutorService;

public class Virtual {
    static void pin() throws Exception {
        System.out.println("ready");
        new java.io.FileInputStream(java.io.FileDescriptor.in).read();
    }

    static void descend(int depth) throws Exception {
        if (depth > 0) {
            descend(depth - 1);
        } else {
            Thread.sleep(1);
            pin();
        }
    }

    static Object serve() throws Exception {
        descend(100);
        return null;
    }

    // By reflection, so that this compiles on every version.
    public static void main(String[] arguments) throws Exception {
        Object pool = Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        ((ExecutorService) pool).submit(Virtual::serve).get();
    }
}
