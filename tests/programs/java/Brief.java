// One thread works and wakes another, and then the virtual machine exits at once.
import java.util.concurrent.SynchronousQueue;

public class Brief {
    static final SynchronousQueue<Long> queue = new SynchronousQueue<>();

    static long compute() {
        long sum = 0;
        for (int i = 1; i < 5_000_000; i++) sum += sum % i + 1;
        return sum;
    }

    static void produce() throws InterruptedException {
        Thread.sleep(30);
        queue.put(compute());
    }

    static void consume() throws InterruptedException {
        queue.take();
    }

    static void leave() throws InterruptedException {
        Thread.sleep(200);
    }

    public static void main(String[] arguments) throws InterruptedException {
        new Thread("producer") {
            public void run() {
                try {
                    for (int i = 0; i < 3; i++) produce();
                } catch (InterruptedException failure) {
                    throw new IllegalStateException(failure);
                }
            }
        }.start();
        for (int i = 0; i < 3; i++) consume();
        leave();
    }
}
