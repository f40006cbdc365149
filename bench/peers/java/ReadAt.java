import java.util.*;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.hadoop.fs.*;

/**
 * Makes the random reads of "sluice bench dfsio" on the files that it has kept, and prints their rate as it does.
 * Arguments: URI DIR FILES SIZE REQUEST READS CLIENTS.
 */
public final class ReadAt {
  // As in bench/internal/trial: each file repeats the same bytes, from a start of its own.
  private static final int PERIOD = 262139, STRIDE = 4099;

  public static void main(String[] args) throws Exception {
    Path dir = new Path(args[0] + args[1]);
    int files = Integer.parseInt(args[2]), request = Integer.parseInt(args[4]);
    int reads = Integer.parseInt(args[5]), clients = Integer.parseInt(args[6]);
    long size = Long.parseLong(args[3]);
    FileSystem fs = dir.getFileSystem(Bench.conf("dfs.client.socketcache.capacity=1024"));
    var streams = new FSDataInputStream[files];
    for (int i = 0; i < files; i++) streams[i] = fs.open(new Path(dir, (i + 1) + "-of-" + files + "-with-" + size + "-bytes"));

    byte[] pattern = new byte[PERIOD + request];
    streams[0].readFully(0, pattern);
    int[] pieces = new int[(int) (size / request) * files];
    Arrays.setAll(pieces, i -> i);
    var random = new Random(1);
    for (int i = 0; i < reads; i++) {
      int other = i + random.nextInt(pieces.length - i), piece = pieces[other];
      pieces[other] = pieces[i];
      pieces[i] = piece;
    }

    var next = new AtomicInteger();
    double seconds = Bench.parallel(clients, client -> {
      byte[] buffer = new byte[request];
      for (int i; (i = next.getAndIncrement()) < reads; ) {
        int file = pieces[i] % files;
        long offset = (long) (pieces[i] / files) * request;
        streams[file].readFully(offset, buffer);
        int start = (int) ((file * STRIDE + offset) % PERIOD);
        Bench.require(Arrays.equals(buffer, 0, request, pattern, start, start + request), "data differs");
      }
    });
    System.out.printf("{\"random_read\": {\"requests_per_s\": %.0f}}%n", reads / seconds);
  }
}
