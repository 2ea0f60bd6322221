// Takes turns in the way that tests/bench/runtimes.py describes.
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;

public class Turns {
    static final LongAdder turns = new LongAdder();
    static volatile String kept;

    static String descend(int depth, int work, int pauseMs) {
        if (depth > 0) return descend(depth - 1, work, pauseMs);
        StringBuilder text = new StringBuilder();
        for (int i = 0; i < work; i++) text.append(i).append(',');
        if (pauseMs > 0) LockSupport.parkNanos(pauseMs * 1_000_000L);
        return text.toString();
    }

    public static void main(String[] arguments) throws Exception {
        int work = Integer.parseInt(arguments[1]), pauseMs = Integer.parseInt(arguments[2]);
        for (int i = 0; i < Integer.parseInt(arguments[0]); i++) {
            new Thread(() -> {
                for (; ; turns.increment()) kept = descend(20, work, pauseMs);
            }).start();
        }
        while (System.in.read() >= 0) System.out.println(turns.sum());
        System.exit(0);
    }
}
