// Parks threads in known ways, and writes the virtual machine's own view of them to `stacks`.
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

public class Parked {
    static final int WARM_CALLS = 30_000;
    static final Object monitor = new Object(), signal = new Object();
    static final ReentrantLock lock = new ReentrantLock();
    static final CountDownLatch warm = new CountDownLatch(2);
    static final List<Thread> threads = new ArrayList<>();

    // Warming up takes the same branches as parking, so the thread parks in compiled code.
    static long permit(int turn) {
        if (turn < WARM_CALLS) LockSupport.unpark(Thread.currentThread());
        else warm.countDown();
        return Long.MAX_VALUE;
    }

    static void rest(long nanoseconds) {
        LockSupport.parkNanos(nanoseconds);
    }

    static void inner(long nanoseconds) {
        rest(nanoseconds);
    }

    static void outer(long nanoseconds) {
        inner(nanoseconds);
    }

    static class Shape {
        void draw(long nanoseconds) {
            rest(nanoseconds);
        }
    }

    // Loading this class voids the code that has inlined Shape.draw.
    static class Circle extends Shape {
        void draw(long nanoseconds) {}
    }

    static void paint(Shape shape, long nanoseconds) {
        shape.draw(nanoseconds);
    }

    static Object inlined() {
        for (int turn = 0; ; turn++) outer(permit(turn));
    }

    static Object deoptimised() {
        Shape shape = new Shape();
        for (int turn = 0; ; turn++) paint(shape, permit(turn));
    }

    static Object sleeper() throws Exception {
        Thread.sleep(Integer.MAX_VALUE);
        return null;
    }

    static Object blocked() {
        synchronized (monitor) {
            return null;
        }
    }

    static Object locked() {
        lock.lock();
        return null;
    }

    static Object waiter() throws Exception {
        synchronized (signal) {
            while (true) signal.wait();
        }
    }

    static Object gr\u00f6\u00dfe(int depth) throws Exception {
        return depth == 0 ? sleeper() : gr\u00f6\u00dfe(depth - 1);
    }

    static void start(String name, Callable<Object> body) {
        Thread thread = new Thread(() -> {
            try {
                body.call();
            } catch (Exception failure) {
                throw new IllegalStateException(failure);
            }
        }, name);
        thread.setDaemon(true);
        thread.start();
        threads.add(thread);
    }

    static void awaitParked() throws Exception {
        warm.await();
        for (int calm = 0; calm < 50; Thread.sleep(1))
            calm = threads.stream().anyMatch(t -> t.getState() == Thread.State.RUNNABLE) ? 0 : calm + 1;
    }

    public static void main(String[] arguments) throws Exception {
        lock.lock();
        synchronized (monitor) {
            start("inlined", Parked::inlined);
            start("deoptimised", Parked::deoptimised);
            start("sleeper", Parked::sleeper);
            start("blocked", Parked::blocked);
            start("locked", Parked::locked);
            start("waiter", Parked::waiter);
            start("deep", () -> gr\u00f6\u00dfe(20));
            awaitParked();
            Class.forName("Parked$Circle");
            try (PrintWriter out = new PrintWriter("stacks", "UTF-8")) {
                for (Thread thread : threads)
                    for (StackTraceElement frame : thread.getStackTrace())
                        out.printf("%s %s.%s %s %d%n", thread.getName(), frame.getClassName(),
                                frame.getMethodName(), frame.getFileName(), frame.getLineNumber());
            }
            System.out.println("ready");
            new FileInputStream(FileDescriptor.in).read();
        }
    }
}
