import java.util.*;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiFunction;
import org.apache.hadoop.fs.*;

/** The phases of "sluice bench nnbench". Arguments: URI empty|small THREADS FILES REPLICATION. */
public final class NnBench {
  static final int PER_DIR = 1000, SMALL = 4096;

  public static void main(String[] args) throws Exception {
    Path root = new Path(args[0] + "/peers/java-nnbench-" + System.currentTimeMillis());
    FileSystem fs = root.getFileSystem(Bench.conf("dfs.client-write-packet-size=65536", "io.file.buffer.size=4096"));
    int threads = Integer.parseInt(args[2]), files = Integer.parseInt(args[3]), dirs = Math.ceilDiv(files, PER_DIR);
    short replication = Short.parseShort(args[4]);
    for (int d = 0; d < dirs; d++) fs.mkdirs(new Path(root, "d" + d));
    BiFunction<String, Integer, Path> file = (prefix, i) -> new Path(root, "d" + i % dirs + "/" + prefix + i);
    byte[] data = new byte[SMALL];
    new Random(1).nextBytes(data);

    Map<String, Bench.Task> phases = new LinkedHashMap<>();
    if (args[1].equals("empty")) {
      phases.put("create", i -> Bench.createDurable(fs, file.apply("f", i), replication).close());
      phases.put("stat", i -> fs.getFileStatus(file.apply("f", i)));
      phases.put("rename", i -> Bench.require(fs.rename(file.apply("f", i), file.apply("r", i)), "rename failed"));
      phases.put("delete", i -> Bench.require(fs.delete(file.apply("r", i), false), "delete failed"));
    } else {
      phases.put("write", i -> {
        try (var out = Bench.createDurable(fs, file.apply("s", i), replication)) {
          out.write(data);
        }
      });
      phases.put("read", i -> {
        try (var in = fs.open(file.apply("s", i))) {
          Bench.require(Arrays.equals(in.readAllBytes(), data), "data differs");
        }
      });
    }

    for (var phase : phases.entrySet()) {
      AtomicInteger next = new AtomicInteger();
      double seconds = Bench.parallel(threads, t -> {
        for (int i; (i = next.getAndIncrement()) < files; ) phase.getValue().run(i);
      });
      System.out.printf("%s_per_s=%.0f%n", phase.getKey(), files / seconds);
    }
    fs.delete(root, true);
  }
}
