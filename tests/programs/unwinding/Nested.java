import java.util.concurrent.locks.LockSupport;

/** Waits under a known number of frames, after enough calls for them to be compiled. */
public class Nested {
    static int descend(int depth, long nanos) {
        if (depth > 0) return descend(depth - 1, nanos) + 1;
        LockSupport.parkNanos(nanos);
        return 0;
    }

    public static void main(String[] arguments) throws InterruptedException {
        Thread thread = new Thread(() -> {
            for (int i = 0; i < 20000; i++) descend(40, i % 500 == 0 ? 1 : 0);
            for (int i = 0; i < 10; i++) descend(40, 50_000_000);
        }, "nested");
        thread.start();
        thread.join();
        Thread.sleep(500);
    }
}
