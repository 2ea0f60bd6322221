// Walks the call paths that tests/e2e/support/paths.py lists. `churn` keeps replacing its code.
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.IOException;

public class Paths {
    public interface Step {
        void enter(boolean last) throws IOException;
    }

    // Each copy has its number in place of the zeros, and a loader of its own, so it can be unloaded.
    public static class Made00000 implements Step {
        public void enter(boolean last) throws IOException {
            grind();
            if (last) receive();
        }
    }

    static class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) {
            return defineClass(null, bytes, 0, bytes.length);
        }
    }

    static final FileInputStream input = new FileInputStream(FileDescriptor.in);
    static final Object[] kept = new Object[32];
    static String template;

    public static void grind() {
        for (int i = 0; i < kept.length; i++) kept[i] = new int[i];
    }

    public static void receive() throws IOException {
        if (input.read() < 0) System.exit(0);
    }

    static Step make(int number) throws Exception {
        String name = "Made".concat(Integer.toString(100000 + number).substring(1));
        byte[] bytes = template.replace("Made00000", name).getBytes(ISO_8859_1);
        if (number % 4 == 0) System.gc();
        return (Step) new Loader().define(bytes).getConstructor().newInstance();
    }

    static void door0(Step made) throws IOException {
        for (int left = 2000; left >= 0; left--) made.enter(left == 0);
    }

    static void door1(Step made) throws IOException {
        for (int left = 2000; left >= 0; left--) made.enter(left == 0);
    }

    static void door2(Step made) throws IOException {
        for (int left = 2000; left >= 0; left--) made.enter(left == 0);
    }

    static void walk(boolean churn) throws Exception {
        Step[] made = new Step[3];
        System.out.println("ready");
        for (int turn = 0; ; turn++) {
            int number = turn / 20, door = number % made.length;
            if (turn % 20 == 0 && (churn || made[door] == null)) made[door] = make(number);
            if (door == 0) door0(made[0]);
            if (door == 1) door1(made[1]);
            if (door == 2) door2(made[2]);
        }
    }

    public static void main(String[] arguments) throws Exception {
        byte[] bytes = Paths.class.getResourceAsStream("Paths$Made00000.class").readAllBytes();
        template = new String(bytes, ISO_8859_1);
        new Thread("walker") {
            public void run() {
                try {
                    walk(arguments[0].equals("churn"));
                } catch (Exception failure) {
                    throw new IllegalStateException(failure);
                }
            }
        }.start();
    }
}
