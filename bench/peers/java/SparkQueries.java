import com.sun.management.OperatingSystemMXBean;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.spark.sql.SparkSession;

/**
 * usage: SparkQueries OUT WARM_TABLES TABLES EVICT QUERY...
 *
 * <p>Runs each query's file on the tables that the script WARM_TABLES declares, for the JIT. Then
 * runs each on those of TABLES, after the shell command EVICT, and prints its name and its wall and
 * CPU seconds. The rows go to OUT/NAME.
 */
public final class SparkQueries {
  public static void main(String[] args) throws Exception {
    var queries = List.of(args).subList(4, args.length).stream().map(Path::of).toList();
    var system = ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);
    try (var spark = SparkSession.builder().config("spark.sql.autoBroadcastJoinThreshold", "64m").getOrCreate()) {
      spark.conf().set("spark.sql.shuffle.partitions", spark.sparkContext().defaultParallelism());
      declare(spark, args[1]);
      for (var query : queries) spark.sql(Files.readString(query)).collectAsList();

      declare(spark, args[2]);
      for (var query : queries) {
        String name = query.getFileName().toString().replace(".sql", "");
        new ProcessBuilder("bash", "-c", args[3]).inheritIO().start().waitFor();
        long wall = System.nanoTime(), cpu = system.getProcessCpuTime();
        var rows = spark.sql(Files.readString(query)).collectAsList();
        System.out.printf("%s %.3f %.3f%n", name, (System.nanoTime() - wall) / 1e9, (system.getProcessCpuTime() - cpu) / 1e9);
        Files.write(Path.of(args[0], name), rows.stream().map(row -> row.mkString("\t")).toList());
      }
    }
  }

  private static void declare(SparkSession spark, String script) throws Exception {
    for (String statement : Files.readString(Path.of(script)).split(";")) {
      if (!statement.isBlank()) spark.sql(statement.replace("CREATE ", "CREATE OR REPLACE "));
    }
  }
}
