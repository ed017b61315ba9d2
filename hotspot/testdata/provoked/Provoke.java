import java.lang.management.ManagementFactory;
import java.lang.reflect.Proxy;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.List;

/** Gives a JVM one kind of trouble. Arguments: the kind, and the megabytes of garbage to make. */
public class Provoke {
    static volatile Object sink;
    static final List<Object> kept = new ArrayList<>();

    public static void main(String[] args) throws Exception {
        String kind = args[0];
        Object[] window = new Object[kind.equals("busy") || kind.equals("grow") ? 400_000 : 2_000];
        if (kind.equals("dumps")) {
            for (int i = 0; i < 300; i++) {
                Thread deep = new Thread(() -> park(400));
                deep.setDaemon(true);
                deep.start();
            }
        }
        int next = 0;
        for (int mb = 0; mb < Integer.parseInt(args[1]); mb++) {
            for (int i = 0; i < 16_384; i++) {
                sink = new byte[48];
                if (i % 16 == 0) window[next++ % window.length] = sink;
            }
            switch (kind) {
                case "leak":
                    for (int i = 0; i < 512; i++) kept.add(new byte[48]);
                    Thread.sleep(8);
                    break;
                case "classes":
                    for (int i = 0; i < 30; i++) {
                        ClassLoader loader = new URLClassLoader(new URL[0]);
                        kept.add(Proxy.newProxyInstance(loader, new Class<?>[] {Runnable.class}, (p, m, a) -> null));
                    }
                    break;
                case "dumps":
                    if (mb % 50 == 0) sink = ManagementFactory.getThreadMXBean().dumpAllThreads(true, true);
                    break;
                case "humongous":
                    sink = new byte[1_200_000];
                    break;
                case "calm":
                    Thread.sleep(4);
                    break;
                default:
            }
        }
    }

    static void park(int depth) {
        if (depth > 0) park(depth - 1);
        while (true) java.util.concurrent.locks.LockSupport.park();
    }
}
