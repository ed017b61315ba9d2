import java.io.File;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;

/**
 * The five reference workloads, as a real JVM runs them. This file defines them: a port makes the
 * same objects in the same order, and so reports the same checksum.
 *
 * <p>Usage: {@code java [JVM flags] Reference WORKLOAD [key=value ...]}. Every workload takes
 * ops (per thread), threads, seed and warmup (untimed runs first). It prints one line of JSON.
 * The checksum is the wrapping 64-bit sum over the threads. In the GC log, gc.log, the timed run
 * starts after a System.gc() and ends at log_bytes. Runs on JDK 8 and later.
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
    Cell[] table = new Cell[entries];
    Cell[] recent = new Cell[16];
    long sum = 0;
    int next = 0;
    for (long i = 0; i < ops; i++) {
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
    Cell[] recent = new Cell[16];
    Cell head = record(0, random, size);
    Cell tail = head;
    long sum = 0;
    int length = 1;
    for (long i = 0; i < ops; i++) {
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

  static final Map<String, Long> given = new HashMap<>();

  static long param(String key, long fallback) { return given.getOrDefault(key, fallback); }

  static long work(String name, int thread) {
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
      default: throw new IllegalArgumentException("unknown workload " + name);
    }
  }

  static final com.sun.management.ThreadMXBean threadBean =
      (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
  static final com.sun.management.OperatingSystemMXBean systemBean =
      (com.sun.management.OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
  static final List<MemoryPoolMXBean> pools = ManagementFactory.getMemoryPoolMXBeans();

  /** One run of a workload on all its threads. */
  static final class Run {
    final Worker[] workers = new Worker[(int) param("threads", 1)];
    final CountDownLatch finished = new CountDownLatch(workers.length);
    final CountDownLatch released = new CountDownLatch(1);

    /** Returns when the work is done. The threads stay: the log omits TLABs of those that exit. */
    Run(String workload) throws InterruptedException {
      for (int t = 0; t < workers.length; t++) {
        workers[t] = new Worker(this, workload, t);
        workers[t].start();
      }
      finished.await();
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
    long checksum, allocated, start, end;

    Worker(Run run, String workload, int index) {
      this.run = run;
      this.workload = workload;
      this.index = index;
    }

    @Override public void run() {
      try {
        long before = threadBean.getThreadAllocatedBytes(getId());
        start = System.nanoTime();
        checksum = work(workload, index);
        end = System.nanoTime();
        allocated = threadBean.getThreadAllocatedBytes(getId()) - before;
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
    systemBean.getProcessCpuTime();
    capacity("Eden");
    Class.forName("java.lang.Shutdown");
    for (long i = param("warmup", 0); i > 0; i--) new Run(args[0]).release();

    System.gc(); // also moves the JVM's own objects out of eden
    long eden = capacity("Eden"), survivor = capacity("Survivor");
    long old = capacity("Old") + capacity("Tenured");
    long cpu = systemBean.getProcessCpuTime();
    long start = System.nanoTime();
    Run run = new Run(args[0]);
    long wall = System.nanoTime() - start;
    cpu = systemBean.getProcessCpuTime() - cpu;
    long used = runtime.totalMemory() - runtime.freeMemory();
    long logged = new File("gc.log").length();
    System.gc(); // logs the TLABs since the last collection
    run.release();

    long checksum = 0;
    StringBuilder mutators = new StringBuilder();
    for (Worker w : run.workers) {
      checksum += w.checksum;
      mutators.append(w.index == 0 ? "" : ",").append("{\"id\":" + w.index
          + ",\"start_ns\":" + (w.start - start) + ",\"end_ns\":" + (w.end - start)
          + ",\"allocated_bytes\":" + w.allocated + "}");
    }
    System.out.println("{\"checksum\":\"" + Long.toUnsignedString(checksum) + "\",\"wall_ns\":" + wall
        + ",\"cpu_ns\":" + cpu + ",\"log_bytes\":" + logged
        + ",\"heap\":{\"eden_bytes\":" + eden + ",\"survivor_bytes\":" + survivor
        + ",\"old_bytes\":" + old + ",\"end_used_bytes\":" + used + "},\"mutators\":[" + mutators + "]}");
  }
}
