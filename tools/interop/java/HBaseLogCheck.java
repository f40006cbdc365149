import java.io.IOException;
import java.util.*;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.*;
import org.apache.hadoop.hdfs.DistributedFileSystem;

/** See checks/hbase-log. */
public class HBaseLogCheck {
  static final int MIB = 1 << 20;
  static final Path LOGS = new Path("/WALs/server"), SPLITTING = new Path("/WALs/server-splitting");

  public static void main(String[] args) throws Exception {
    DistributedFileSystem master = connect(), server = connect();
    expect("the master is not kept waiting by safe mode", false, master.setSafeMode(SafeModeAction.GET, true));
    master.mkdirs(LOGS);

    byte[] data = new byte[3 * MIB];
    Random random = new Random(1);
    random.nextBytes(data);
    Path path = new Path(LOGS, "log");
    var log = create(server, path);
    expect("the log can be flushed and synced", true, log.hasCapability("hflush") && log.hasCapability("hsync"));
    int flushed = 0, stale = 0;
    for (int edit = 0; flushed < MIB + MIB / 2; edit++) {
      int length = 1 + random.nextInt(1 << random.nextInt(17));
      log.write(data, flushed, length);
      if (edit % 16 == 0) log.hsync(); else log.hflush();
      flushed += length;
      if (edit % 8 == 0 && !Arrays.equals(Arrays.copyOf(data, flushed), read(master, path))) stale++;
    }
    expect("another client that tails it misses no edit", 0, stale);

    expect("the master renames the directory of the open log", true, master.rename(LOGS, SPLITTING));
    Path moved = new Path(SPLITTING, "log");
    expect("the log is still open", false, master.isFileClosed(moved));
    master.recoverLease(moved);
    for (int i = 0; i < 1200 && !master.isFileClosed(moved); i++) Thread.sleep(100);
    expect("the master recovers its lease", true, master.recoverLease(moved));

    refused("the old writer cannot flush", () -> {
      log.write(1);
      log.hflush();
    });
    refused("nor start another log", () -> create(server, new Path(LOGS, "next")));
    expect("the log has the length that was flushed", (long) flushed, master.getFileStatus(moved).getLen());
    expect("and those bytes", true, Arrays.equals(Arrays.copyOf(data, flushed), read(master, moved)));
  }

  static DistributedFileSystem connect() throws IOException {
    return (DistributedFileSystem) FileSystem.newInstance(new Configuration());
  }

  static FSDataOutputStream create(DistributedFileSystem fs, Path path) throws IOException {
    return fs.createFile(path).overwrite(false).blockSize(MIB).replicate().noLocalWrite().build();
  }

  static byte[] read(FileSystem fs, Path path) throws IOException {
    try (var in = fs.open(path)) {
      return in.readAllBytes();
    }
  }

  interface Call {
    void run() throws IOException;
  }

  static void refused(String what, Call call) {
    try {
      call.run();
    } catch (IOException e) {
      System.out.println("ok  " + what + ": " + e.getClass().getSimpleName());
      return;
    }
    throw new AssertionError(what + ": it could");
  }

  static void expect(String what, Object want, Object got) {
    if (!want.equals(got)) throw new AssertionError(what + ": got " + got + ", want " + want);
    System.out.println("ok  " + what);
  }
}
