import java.util.*;
import org.apache.hadoop.fs.*;

/** Streams large files. Arguments: URI write|read FILES BYTES REPLICATION. A read checks what a write left. */
public final class DfsIo {
  public static void main(String[] args) throws Exception {
    Path dir = new Path(args[0] + "/peers/java-dfsio");
    FileSystem fs = dir.getFileSystem(Bench.conf());
    int files = Integer.parseInt(args[2]);
    long size = Long.parseLong(args[3]);
    short replication = Short.parseShort(args[4]);
    byte[] pattern = new byte[1 << 20];
    new Random(1).nextBytes(pattern);

    Bench.Task write = i -> {
      try (var out = Bench.createDurable(fs, new Path(dir, "f" + i), replication)) {
        for (long left = size; left > 0; left -= pattern.length) out.write(pattern, 0, (int) Math.min(left, pattern.length));
      }
    };
    Bench.Task read = i -> {
      byte[] buffer = new byte[pattern.length];
      try (var in = fs.open(new Path(dir, "f" + i))) {
        for (long left = size; left > 0; left -= buffer.length) {
          int n = (int) Math.min(left, buffer.length);
          in.readFully(buffer, 0, n);
          Bench.require(Arrays.equals(buffer, 0, n, pattern, 0, n), "data differs");
        }
      }
    };

    fs.mkdirs(dir); // connects before the clock starts
    double seconds = Bench.parallel(files, args[1].equals("write") ? write : read);
    System.out.printf("own_mb_s=%.0f%n", files * size / seconds / 1e6);
  }
}
