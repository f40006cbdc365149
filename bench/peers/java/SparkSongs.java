import org.apache.spark.sql.SparkSession;

/** usage: SparkSongs FILE COLUMNS QUERY. Prints the rows of a query on a tab-separated file, which it calls songs. */
public final class SparkSongs {
  public static void main(String[] args) throws Exception {
    try (var spark = SparkSession.builder().config("spark.sql.shuffle.partitions", 1).getOrCreate()) {
      spark.read().schema(args[1]).option("sep", "\t").csv(args[0]).createOrReplaceTempView("songs");
      for (var row : spark.sql(args[2]).collectAsList()) System.out.println(row.mkString("\t"));
    }
  }
}
