import java.util.*;

/** Load makes the garbage behind the recorded logs: Load MEGABYTES KEPT_MEGABYTES [LARGE_KILOBYTES]. */
public class Load {
    static volatile Object sink;

    public static void main(String[] args) {
        int objects = Integer.parseInt(args[0]) * 4096;
        byte[][] kept = new byte[Integer.parseInt(args[1]) * 4096][];
        int large = args.length > 2 ? Integer.parseInt(args[2]) * 1024 : 0;
        Random random = new Random(1);
        System.gc();
        for (int i = 0; i < objects; i++) {
            byte[] object = new byte[240];
            sink = object;
            if (i % 4 == 0) kept[random.nextInt(kept.length)] = object;
            if (large > 0 && i % 2048 == 0) sink = new byte[large];
        }
    }
}
