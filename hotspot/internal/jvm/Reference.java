import java.io.File;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.nio.ByteBuffer;
import java.nio.LongBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

/**
 * The five reference workloads and the server, as a real JVM runs them. This file defines them: a
 * port makes the same objects in the same order, and so reports the same checksum.
 *
 * <p>Usage: {@code java [JVM flags] Reference WORKLOAD [key=value ...]}. Every workload takes
 * ops (per thread), threads, seed and warmup (untimed runs first). It prints one line of JSON.
 * The checksum is the wrapping 64-bit sum over the threads. In the GC log, gc.log, the timed run
 * starts after a System.gc() and ends at log_bytes. With steady=1 it starts set_up_ns later, at
 * set_up_log_bytes, when every thread has finished its set-up. Runs on JDK 8 and later.
 */
public final class Reference {
  static final class Cell { Cell next; byte[] payload; long value; } // 32 bytes
  static final class Tree { Tree left, right; } // 24 bytes

  /** A 64-bit linear congruential generator. Thread t (from 0) starts at seed + t. */
  static final class Random {
    long state;
    Random(long state) { this.state = state; }
    int below(int bound) {
      state = state * 6364136223846793005L + 1442695040888963407L;
      return (int) (((state >>> 32) * bound) >>> 32);
    }
  }

  /** Small objects that die at once: the allocation fast path and the write barrier. */
  static long churn(long ops) {
    Cell[] ring = new Cell[256];
    steady();
    long sum = 0;
    for (long i = 0; i < ops; i++) {
      Cell cell = new Cell();
      cell.value = i;
      int slot = (int) (i & 255);
      if (ring[slot] != null) sum += ring[slot].value;
      ring[slot] = cell;
    }
    return sum;
  }

  /** Short-lived binary trees beside one that lives throughout: deep stacks of roots. */
  static long trees(long ops, int depth, int keep) {
    Tree kept = build(keep);
    steady();
    long sum = 0;
    for (long i = 0; i < ops; i++) sum += count(build(depth));
    return sum + count(kept);
  }

  static Tree build(int depth) {
    if (depth == 0) return new Tree();
    Tree left = build(depth - 1);
    Tree right = build(depth - 1);
    Tree tree = new Tree();
    tree.left = left;
    tree.right = right;
    return tree;
  }

  static long count(Tree tree) {
    return tree.left == null ? 1 : 1 + count(tree.left) + count(tree.right);
  }

  /**
   * Each op makes a record; one in every `every` replaces an entry of a table. A random entry
   * (cache) gives exponential lifetimes, the oldest entry (window) a fixed lifetime.
   */
  static long table(long ops, Random random, int entries, int every, int size, boolean oldest) {
    long setUp = setUpOps(ops, (oldest ? 1.0 : 3.0) * entries * every);
    Cell[] table = new Cell[entries];
    Cell[] recent = new Cell[16];
    long sum = 0;
    int next = 0;
    for (long i = 0; i < ops; i++) {
      if (i == setUp) steady();
      Cell cell = record(i, random, size);
      recent[(int) (i & 15)] = cell;
      if (random.below(every) != 0) continue;
      int slot = oldest ? next : random.below(entries);
      if (++next == entries) next = 0;
      if (table[slot] != null) sum += digest(table[slot]);
      table[slot] = cell;
    }
    return sum;
  }

  /** A linked queue. A dead record that was promoted keeps its successors alive (nepotism). */
  static long queue(long ops, Random random, int entries, int every, int size) {
    long setUp = setUpOps(ops, (double) entries * every);
    Cell[] recent = new Cell[16];
    Cell head = record(0, random, size);
    Cell tail = head;
    long sum = 0;
    int length = 1;
    for (long i = 0; i < ops; i++) {
      if (i == setUp) steady();
      Cell cell = record(i, random, size);
      recent[(int) (i & 15)] = cell;
      if (random.below(every) != 0) continue;
      tail.next = cell;
      tail = cell;
      if (length < entries) {
        length++;
      } else {
        sum += digest(head);
        head = head.next;
      }
    }
    return sum;
  }

  /** The op at which a table counts as full, or -1 if nobody asks. */
  static long setUpOps(long ops, double filling) {
    return param("steady", 0) == 0 ? -1 : (long) Math.min(filling, ops / 2);
  }

  /** A cell with a payload of 1 to `size` bytes. The payload is allocated first. */
  static Cell record(long i, Random random, int size) {
    byte[] payload = new byte[1 + random.below(size)];
    payload[payload.length - 1] = (byte) i;
    Cell cell = new Cell();
    cell.payload = payload;
    cell.value = i;
    return cell;
  }

  static long digest(Cell cell) {
    return cell.value + cell.payload.length + (cell.payload[cell.payload.length - 1] & 255);
  }

  /** One thread of the server: requests that fall due at a set rate, with client state and a cache. */
  static final class Server {
    static final long SPIN_NS = 2_000_000; // a sleep can overrun by a millisecond or more
    final Random random;
    final int objects = (int) param("objects", 100);
    final Cell[][] tables = new Cell[2][];
    long sum;

    Server(Random random) {
      this.random = random;
      fill(0, (int) param("clients", 2000));
      fill(1, (int) param("entries", 50_000));
    }

    void fill(int table, int entries) {
      tables[table] = new Cell[entries];
      for (int i = 0; i < entries; i++) tables[table][i] = record(i);
    }

    Cell record(long serial) {
      byte[] payload = new byte[1 + random.below(300)];
      payload[0] = (byte) (serial >> 8);
      payload[payload.length - 1] = (byte) serial;
      Cell cell = new Cell();
      cell.value = serial;
      cell.payload = payload;
      return cell;
    }

    void read(Cell cell) { sum += digest(cell) + ((cell.payload[0] & 255) << 8); }

    void serve(long request) {
      Cell reply = null;
      for (int i = 0; i < objects; i++) {
        Cell cell = record(request + i);
        cell.next = reply;
        reply = cell;
      }
      for (; reply != null; reply = reply.next) read(reply);
      for (Cell[] table : tables) {
        Cell cell = record(request);
        int slot = random.below(table.length);
        read(table[slot]);
        table[slot] = cell;
      }
    }

    /** Times each request from when it fell due. The threads' bursts take turns, evenly spaced. */
    long run(long requests) throws InterruptedException {
      Worker worker = (Worker) Thread.currentThread();
      long burst = param("burst", 4);
      double interval = 1e9 / param("rate", 50_000);
      double offset = (double) burst * worker.index / worker.run.workers.length;
      steady();
      long start = worker.run.startTogether();
      for (long i = 0; i < requests; i++) {
        long due = start + (long) ((i - i % burst + offset) * interval);
        waitUntil(due);
        serve(i);
        worker.latencies.add(System.nanoTime() - due);
      }
      return sum;
    }

    static void waitUntil(long due) {
      for (long left = due - System.nanoTime(); left > 0; left = due - System.nanoTime()) {
        if (left > SPIN_NS) {
          LockSupport.parkNanos(left - SPIN_NS);
        } else {
          Thread.yield(); // GC threads need the core more
        }
      }
    }
  }

  /** Counts latencies to three digits, outside the heap: 1024 buckets for each doubling. */
  static final class Histogram {
    static final int BITS = 10;
    final LongBuffer counts = ByteBuffer.allocateDirect(8 * (64 - BITS) << BITS).asLongBuffer();
    long total, longest;

    void add(long ns) {
      int shift = Math.max(0, 63 - BITS - Long.numberOfLeadingZeros(ns));
      int bucket = (shift << BITS) + (int) (ns >> shift);
      counts.put(bucket, counts.get(bucket) + 1);
      total++;
      longest = Math.max(longest, ns);
    }

    void addAll(Histogram other) {
      for (int i = 0; i < counts.limit(); i++) counts.put(i, counts.get(i) + other.counts.get(i));
      total += other.total;
      longest = Math.max(longest, other.longest);
    }

    /** The top of the bucket at a nearest rank, given in ten-thousandths. */
    long at(int share) {
      long rank = (total * share + 9999) / 10_000;
      int bucket = 0;
      for (long seen = counts.get(0); seen < rank; seen += counts.get(bucket)) bucket++;
      int shift = Math.max(0, (bucket >> BITS) - 1);
      return Math.min(longest, ((bucket - (shift << BITS) + 1L) << shift) - 1);
    }

    String json() {
      return "{\"requests\":" + total + ",\"p50_ns\":" + at(5000) + ",\"p90_ns\":" + at(9000)
          + ",\"p99_ns\":" + at(9900) + ",\"p999_ns\":" + at(9990) + ",\"p9999_ns\":" + at(9999)
          + ",\"max_ns\":" + longest + "}";
    }
  }

  static final Map<String, Long> given = new HashMap<>();

  static long param(String key, long fallback) { return given.getOrDefault(key, fallback); }

  static long work(String name, int thread) throws InterruptedException {
    long ops = param("ops", 1000);
    Random random = new Random(param("seed", 1) + thread);
    int entries = (int) param("entries", 100_000);
    int every = (int) param("every", 20);
    int size = (int) param("size", 128);
    switch (name) {
      case "churn": return churn(ops);
      case "trees": return trees(ops, (int) param("depth", 14), (int) param("keep", 18));
      case "cache": return table(ops, random, entries, every, size, false);
      case "window": return table(ops, random, entries, every, size, true);
      case "queue": return queue(ops, random, entries, every, size);
      case "server": return new Server(random).run(ops);
      default: throw new IllegalArgumentException("unknown workload " + name);
    }
  }

  /** Marks the end of a thread's set-up. */
  static void steady() { ((Worker) Thread.currentThread()).steady(); }

  static final com.sun.management.ThreadMXBean threadBean =
      (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
  static final com.sun.management.OperatingSystemMXBean systemBean =
      (com.sun.management.OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
  static final List<MemoryPoolMXBean> pools = ManagementFactory.getMemoryPoolMXBeans();

  /** What a record is counted from. */
  static final class Mark {
    final long eden = capacity("Eden"), survivor = capacity("Survivor");
    final long old = capacity("Old") + capacity("Tenured");
    final long cpu = systemBean.getProcessCpuTime();
    final long time = System.nanoTime();
  }

  /** One run of a workload on all its threads. */
  static final class Run {
    final Worker[] workers = new Worker[(int) param("threads", 1)];
    final CountDownLatch setUp = new CountDownLatch(workers.length);
    final CountDownLatch marked = new CountDownLatch(1);
    final CountDownLatch ready = new CountDownLatch(workers.length);
    final CountDownLatch finished = new CountDownLatch(workers.length);
    final CountDownLatch released = new CountDownLatch(1);
    Mark mark;
    long setUpNs, setUpLogBytes, servingSince;

    /** Returns when the work is done. The threads stay: the log omits TLABs of those that exit. */
    Run(String workload) throws InterruptedException {
      mark = new Mark();
      for (int t = 0; t < workers.length; t++) {
        workers[t] = new Worker(this, workload, t);
        workers[t].start();
      }
      if (param("steady", 0) != 0) {
        setUp.await();
        setUpLogBytes = logBytes();
        long begun = mark.time;
        mark = new Mark();
        setUpNs = mark.time - begun;
        marked.countDown();
      }
      finished.await();
    }

    /** Waits for all threads, and gives each the time when the first saw that all had come. */
    long startTogether() throws InterruptedException {
      ready.countDown();
      ready.await();
      synchronized (this) {
        if (servingSince == 0) servingSince = System.nanoTime();
        return servingSince;
      }
    }

    void release() throws InterruptedException {
      released.countDown();
      for (Worker worker : workers) worker.join();
    }
  }

  static final class Worker extends Thread {
    final Run run;
    final String workload;
    final int index;
    final Histogram latencies;
    boolean awaited = param("steady", 0) != 0;
    long checksum, allocatedBefore, allocated, start, end;

    Worker(Run run, String workload, int index) {
      this.run = run;
      this.workload = workload;
      this.index = index;
      latencies = workload.equals("server") ? new Histogram() : null;
    }

    void startCounting() {
      allocatedBefore = threadBean.getThreadAllocatedBytes(getId());
      start = System.nanoTime();
    }

    void steady() {
      if (!awaited) return;
      awaited = false;
      run.setUp.countDown();
      try {
        run.marked.await();
      } catch (InterruptedException error) {
        fail(error);
      }
      startCounting();
    }

    @Override public void run() {
      try {
        startCounting();
        checksum = work(workload, index);
        steady(); // with no ops, a workload never comes to its mark
        end = System.nanoTime();
        allocated = threadBean.getThreadAllocatedBytes(getId()) - allocatedBefore;
        run.finished.countDown();
        run.released.await();
      } catch (Throwable error) {
        fail(error);
      }
    }
  }

  static final Runtime runtime = Runtime.getRuntime();

  /** Ends the JVM with a status that names the error, since printing may need memory. */
  static void fail(Throwable error) {
    if (error instanceof OutOfMemoryError) runtime.halt(71);
    if (error instanceof StackOverflowError) runtime.halt(72);
    error.printStackTrace();
    runtime.halt(1);
  }

  static long capacity(String space) {
    for (MemoryPoolMXBean pool : pools) {
      if (pool.getName().contains(space)) return pool.getUsage().getCommitted();
    }
    return 0;
  }

  static long logBytes() { return new File("gc.log").length(); }

  public static void main(String[] args) {
    try {
      measure(args);
    } catch (Throwable error) {
      fail(error);
    }
  }

  static void measure(String[] args) throws Exception {
    for (int i = 1; i < args.length; i++) {
      String[] pair = args[i].split("=", 2);
      given.put(pair[0], Long.parseLong(pair[1]));
    }
    // Load what measuring and failing need before anything is counted.
    threadBean.getThreadAllocatedBytes(Thread.currentThread().getId());
    new Mark();
    Class.forName("java.lang.Shutdown");
    for (long i = param("warmup", 0); i > 0; i--) new Run(args[0]).release();

    System.gc(); // also moves the JVM's own objects out of eden
    Run run = new Run(args[0]);
    Mark mark = run.mark;
    long start = mark.time;
    long wall = System.nanoTime() - start;
    long cpu = systemBean.getProcessCpuTime() - mark.cpu;
    long used = runtime.totalMemory() - runtime.freeMemory();
    long logged = logBytes();
    System.gc(); // logs the TLABs since the last collection
    run.release();

    long checksum = 0;
    Histogram latencies = run.workers[0].latencies;
    StringBuilder mutators = new StringBuilder();
    for (Worker w : run.workers) {
      checksum += w.checksum;
      if (latencies != null && w.index > 0) latencies.addAll(w.latencies);
      mutators.append(w.index == 0 ? "" : ",").append("{\"id\":" + w.index
          + ",\"start_ns\":" + (w.start - start) + ",\"end_ns\":" + (w.end - start)
          + ",\"allocated_bytes\":" + w.allocated + "}");
    }
    System.out.println("{\"checksum\":\"" + Long.toUnsignedString(checksum) + "\",\"wall_ns\":" + wall
        + ",\"cpu_ns\":" + cpu + ",\"log_bytes\":" + logged
        + ",\"set_up_log_bytes\":" + run.setUpLogBytes + ",\"set_up_ns\":" + run.setUpNs
        + (latencies == null || latencies.total == 0 ? "" : ",\"latency\":" + latencies.json())
        + ",\"heap\":{\"eden_bytes\":" + mark.eden + ",\"survivor_bytes\":" + mark.survivor
        + ",\"old_bytes\":" + mark.old + ",\"end_used_bytes\":" + used
        + "},\"mutators\":[" + mutators + "]}");
  }
}
