import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/**
 * Small programs on which advice is tried. Usage: Programs NAME.
 *
 * The first five are sick under these flags, and the rest are healthy in a heap of 128 to 256 MiB:
 *   sessions  -XX:+UseSerialGC -Xms8m -Xmx256m
 *   uploads   -XX:+UseG1GC -Xms128m -Xmx128m
 *   sockets   -XX:+UseG1GC -Xms128m -Xmx128m -XX:MaxDirectMemorySize=16m
 *   prices    -XX:+UseZGC -Xmx112m
 *   fanout    -XX:+UseSerialGC -Xms128m -Xmx128m
 */
public class Programs {
    static final Random random = new Random(7);
    static volatile Object sink;

    static String request(int fields) {
        StringBuilder text = new StringBuilder();
        for (int i = 0; i < fields; i++) text.append("field").append(i).append('=').append(random.nextInt()).append('&');
        Map<String, String> parsed = new HashMap<>();
        for (String pair : text.toString().split("&")) parsed.put(pair.substring(0, pair.indexOf('=')), pair);
        return parsed.toString();
    }

    static Map<Integer, String> lru(int entries) {
        return new LinkedHashMap<Integer, String>(16, 0.75f, true) {
            protected boolean removeEldestEntry(Map.Entry<Integer, String> eldest) { return size() > entries; }
        };
    }

    static TreeMap<Integer, String> catalogue(int entries) {
        TreeMap<Integer, String> all = new TreeMap<>();
        for (int i = 0; i < entries; i++) all.put(i, "item " + i);
        return all;
    }

    /** Runs a step at a steady pace for about four seconds. */
    static void serve(Runnable step) throws InterruptedException {
        for (int tick = 0; tick < 400; tick++, Thread.sleep(10)) step.run();
    }

    public static void main(String[] args) throws Exception {
        switch (args[0]) {
        case "sessions": { // a cache of sessions that turns over
            Map<Integer, String> sessions = lru(60_000);
            for (int i = 0; i < 150_000; i++) sessions.put(i, request(12));
            break;
        }
        case "uploads": { // each request reads its body into one large array
            ArrayDeque<byte[]> inFlight = new ArrayDeque<>();
            for (int i = 0; i < 3000; i++) {
                inFlight.add(new byte[600_000 + random.nextInt(300_000)]);
                if (inFlight.size() > 8) inFlight.remove();
                sink = request(20);
            }
            break;
        }
        case "sockets": { // drops a direct buffer for each connection, so java.nio calls System.gc()
            Object kept = catalogue(150_000);
            for (int i = 0; i < 300; i++) sink = ByteBuffer.allocateDirect(1 << 20);
            sink = kept;
            break;
        }
        case "prices": { // allocates flat out beside a tree that is slow to mark
            TreeMap<Integer, String> prices = catalogue(400_000);
            for (int i = 0; i < 1_500_000; i++) sink = new long[60 + prices.size() % 2];
            break;
        }
        case "fanout": { // starts a thread for each request
            for (int i = 0; i < 3000; i++) {
                Thread thread = new Thread(() -> sink = request(10));
                thread.start();
                thread.join();
            }
            break;
        }
        case "api": // short requests and nothing kept
            serve(() -> { for (int i = 0; i < 30; i++) sink = request(20); });
            break;
        case "lookup": { // reads a catalogue that it built at the start
            TreeMap<Integer, String> all = catalogue(20_000);
            serve(() -> { for (int i = 0; i < 4000; i++) sink = all.get(random.nextInt(20_000)) + "!"; });
            break;
        }
        case "pool": { // the requests of "fanout", on a pool of threads
            ExecutorService pool = Executors.newFixedThreadPool(4);
            serve(() -> { for (int i = 0; i < 40; i++) pool.execute(() -> sink = request(10)); });
            pool.shutdown();
            break;
        }
        case "recent": { // a small cache that is full after a moment
            Map<Integer, String> recent = lru(1000);
            serve(() -> { for (int i = 0; i < 40; i++) recent.put(random.nextInt(), request(12)); });
            break;
        }
        case "export": // now and then one large array, and one System.gc() after start-up
            System.gc();
            serve(() -> sink = random.nextInt(40) == 0 ? new byte[3 << 20] : request(400));
            break;
        default:
            throw new IllegalArgumentException(args[0]);
        }
    }
}
