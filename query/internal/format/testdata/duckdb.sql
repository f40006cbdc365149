-- Makes duckdb.parquet: duckdb < duckdb.sql
COPY (
	SELECT b::BOOLEAN "Bool", i::TINYINT tiny, (i * 1000)::INTEGER "int", u::UBIGINT huge, (u % 4294967296)::UINTEGER unsigned, (i / 4)::FLOAT "float",
		(i / 4)::DECIMAL(9, 2) d9, (i / 4)::DECIMAL(18, 3) d18, w::DECIMAL(38, 2) d38, s "string",
		t::DATE "date", t::TIMESTAMP_MS millis, t::TIMESTAMP micros, t::TIMESTAMP_NS nanos, id::UUID "uuid", [i] list, t::TIMESTAMP::TIME "time"
	FROM (VALUES
		(true, -128, 18446744073709551615, '-999999999999999999999999999999999999.99', 'é', '1969-12-31 23:59:59.25', '00000000-0000-4000-8000-0000000000ff'),
		(NULL, NULL, NULL, NULL, NULL, NULL, NULL),
		(false, 5, 1, '0.01', '', '2013-01-05 10:00:00.123', NULL)
	) v(b, i, u, w, s, t, id)
) TO 'duckdb.parquet' (COMPRESSION zstd);
