-- Makes the directory whose one file is spark.parquet: spark-sql -f spark.sql
SET spark.sql.session.timeZone = UTC;
SET spark.sql.parquet.outputTimestampType = INT96;
SET spark.sql.parquet.writeLegacyFormat = true;
INSERT OVERWRITE DIRECTORY 'spark' USING parquet
SELECT /*+ COALESCE(1) */ CAST(i / 4 AS DECIMAL(9, 2)) d9, CAST(w AS DECIMAL(38, 2)) d38, s string, CAST(t AS TIMESTAMP) int96
FROM VALUES
	(-128, '-999999999999999999999999999999999999.99', 'again', '1969-12-31 23:59:59.25'),
	(NULL, NULL, 'again', NULL),
	(5, '0.01', 'again', '2013-01-05 10:00:00.123')
	v(i, w, s, t);
