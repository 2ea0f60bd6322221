// Planted problems in Java: `Parked SCENARIO`. None of them ends by itself.
import java.util.ArrayList;
import java.util.List;
import java.util.Timer;
import java.util.concurrent.*;
import java.util.concurrent.locks.ReentrantLock;

public class Parked {
    interface Step {
        void run() throws Exception;
    }

    static final Object danube = new Object(), volga = new Object();
    static final ReentrantLock tigris = new ReentrantLock();
    static final BlockingQueue<Object> oslo = new LinkedBlockingQueue<>();
    static final List<Object> kept = new ArrayList<>();

    static void repeat(String name, int threads, Step step) {
        for (int i = 0; i < threads; i++) {
            Runnable loop = () -> {
                try {
                    while (true) step.run();
                } catch (Exception error) {
                    throw new IllegalStateException(error);
                }
            };
            new Thread(loop, name + "-" + i).start();
        }
    }

    static void larch() throws Exception {
        Thread.sleep(20);
    }

    static void alder() throws Exception {
        synchronized (danube) {
            larch();
        }
        Thread.sleep(1);
    }

    static void birch() throws Exception {
        tigris.lock();
        larch();
        tigris.unlock();
        Thread.sleep(1);
    }

    static void cedar() throws Exception {
        synchronized (volga) {
            volga.wait(100);
        }
    }

    static void elm() throws Exception {
        oslo.take();
    }

    static void hazel(Object first, Object second, CyclicBarrier both) throws Exception {
        synchronized (first) {
            both.await();
            synchronized (second) {}
        }
    }

    static void maple(ReentrantLock first, ReentrantLock second, CyclicBarrier both)
            throws Exception {
        first.lock();
        both.await();
        second.lock();
    }

    static void rowan() throws Exception {
        Thread.sleep(2);
    }

    static void waits() {
        repeat("heron", 3, Parked::alder);
        repeat("ibis", 3, Parked::birch);
        repeat("stork", 1, Parked::cedar);
        repeat("finch", 2, Parked::elm);
        ((ThreadPoolExecutor) Executors.newFixedThreadPool(3)).prestartAllCoreThreads();
        Executors.newScheduledThreadPool(1).schedule(() -> {}, 1, TimeUnit.HOURS);
        new ForkJoinPool(2).submit(() -> {}).join();
        kept.add(new Timer());
        System.gc();
    }

    static void deadlocks() {
        CyclicBarrier one = new CyclicBarrier(2), other = new CyclicBarrier(2);
        ReentrantLock congo = new ReentrantLock();
        repeat("heron", 1, () -> hazel(danube, volga, one));
        repeat("heron", 1, () -> hazel(volga, danube, one));
        repeat("ibis", 1, () -> maple(tigris, congo, other));
        repeat("ibis", 1, () -> maple(congo, tigris, other));
    }

    static void pauses() {
        for (int i = 0; i < 1_000_000; i++) kept.add(new int[2]);
        repeat("heron", 1, () -> {
            System.gc();
            Thread.sleep(20);
        });
        repeat("ibis", 2, Parked::rowan);
    }

    public static void main(String[] arguments) throws Exception {
        Parked.class.getDeclaredMethod(arguments[0]).invoke(null);
        Thread.sleep(100);
        System.out.println("ready");
    }
}
