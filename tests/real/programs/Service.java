import java.util.TreeMap;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;

/** Workers that wait for a queue and a monitor, hot enough to be compiled, for some seconds. */
public class Service {
    static final BlockingQueue<Integer> jobs = new ArrayBlockingQueue<>(8);
    static long total;

    static synchronized void post(int amount) throws InterruptedException {
        total += amount;
        if (total % 64 == 0) Thread.sleep(1);
    }

    static void serve(int job) throws InterruptedException {
        TreeMap<String, Integer> index = new TreeMap<>();
        for (int i = 0; i < 200; i++) index.merge("key" + (i * job) % 1009, 1, Integer::sum);
        post(index.size() + job);
    }

    static void work() {
        try {
            while (true) serve(jobs.take());
        } catch (InterruptedException stopped) {
            return;
        }
    }

    public static void main(String[] arguments) throws InterruptedException {
        for (int i = 0; i < 4; i++) {
            Thread worker = new Thread(Service::work, "worker");
            worker.setDaemon(true);
            worker.start();
        }
        long end = System.currentTimeMillis() + 1000 * Long.parseLong(arguments[0]);
        for (int job = 0; System.currentTimeMillis() < end; job++) jobs.put(job % 1000);
    }
}
