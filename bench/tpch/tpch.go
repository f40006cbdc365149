// Package tpch makes data of the shape of TPC-H's, and holds eight of its queries.
//
// It is derived from the TPC-H specification of the Transaction Processing Performance
// Council, and follows its schema, row counts and distributions of values. It is not that
// benchmark: the random numbers and the comments differ from dbgen's, so the answers differ
// too, and times are not comparable to published TPC-H results.
//
// The files have a row on each line, with '|' between the fields and none after the last.
// Their bytes depend on the scale alone. Scale 1 is about 1.1 GB.
package tpch

import (
	"bufio"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"
)

// A Table is the name of a directory of data, and its columns in SQL.
type Table struct{ Name, Columns string }

// Tables are those that [Generate] writes.
var Tables = []Table{
	{"region", "r_regionkey INT, r_name STRING, r_comment STRING"},
	{"nation", "n_nationkey INT, n_name STRING, n_regionkey INT, n_comment STRING"},
	{"supplier", "s_suppkey BIGINT, s_name STRING, s_address STRING, s_nationkey INT, s_phone STRING, s_acctbal DECIMAL(15,2), s_comment STRING"},
	{"customer", "c_custkey BIGINT, c_name STRING, c_address STRING, c_nationkey INT, c_phone STRING, c_acctbal DECIMAL(15,2), " +
		"c_mktsegment STRING, c_comment STRING"},
	{"part", "p_partkey BIGINT, p_name STRING, p_mfgr STRING, p_brand STRING, p_type STRING, p_size INT, p_container STRING, " +
		"p_retailprice DECIMAL(15,2), p_comment STRING"},
	{"partsupp", "ps_partkey BIGINT, ps_suppkey BIGINT, ps_availqty INT, ps_supplycost DECIMAL(15,2), ps_comment STRING"},
	{"orders", "o_orderkey BIGINT, o_custkey BIGINT, o_orderstatus STRING, o_totalprice DECIMAL(15,2), o_orderdate DATE, " +
		"o_orderpriority STRING, o_clerk STRING, o_shippriority INT, o_comment STRING"},
	{"lineitem", "l_orderkey BIGINT, l_partkey BIGINT, l_suppkey BIGINT, l_linenumber INT, l_quantity DECIMAL(15,2), " +
		"l_extendedprice DECIMAL(15,2), l_discount DECIMAL(15,2), l_tax DECIMAL(15,2), l_returnflag STRING, l_linestatus STRING, " +
		"l_shipdate DATE, l_commitdate DATE, l_receiptdate DATE, l_shipinstruct STRING, l_shipmode STRING, l_comment STRING"},
}

// Queries has files such as q01.sql, each a query that sluice, Spark and DuckDB take as it is.
var Queries, _ = fs.Sub(queries, "queries")

//go:embed queries
var queries embed.FS

// HiveTables returns the statements that declare the tables in dir to sluice.
func HiveTables(dir string) string {
	var script strings.Builder
	for _, t := range Tables {
		fmt.Fprintf(&script, "CREATE EXTERNAL TABLE %s (%s)\n  ROW FORMAT DELIMITED FIELDS TERMINATED BY '|' LOCATION '%s/%[1]s';\n", t.Name, t.Columns, dir)
	}
	return script.String()
}

// DuckDBViews returns those that declare them to DuckDB, which then guesses nothing.
func DuckDBViews(dir string) string {
	var script strings.Builder
	for _, t := range Tables {
		columns := "'" + strings.NewReplacer(", ", "', '", " ", "': '").Replace(t.Columns) + "'"
		fmt.Fprintf(&script, "CREATE VIEW %s AS FROM read_csv('%s/%[1]s/*', auto_detect = false, header = false, delim = '|', quote = '', escape = '',\n  columns = {%[3]s});\n",
			t.Name, dir, columns)
	}
	return script.String()
}

// SparkViews returns those that declare them to Spark.
func SparkViews(dir string) string {
	var script strings.Builder
	for _, t := range Tables {
		fmt.Fprintf(&script, "CREATE TEMPORARY VIEW %s (%s)\n  USING csv OPTIONS (path '%s/%[1]s', sep '|');\n", t.Name, t.Columns, dir)
	}
	return script.String()
}

// Generate writes each table as the file TABLE/part-00000 in dir.
func Generate(dir string, scale float64) error {
	if !(scale >= 0.001 && scale <= 100_000) {
		return fmt.Errorf("cannot generate scale %v; choose 0.001 to 100000", scale)
	}
	g := newGenerator(scale)
	tables := map[string]struct {
		keys  int64
		write func(r *row, key int64)
	}{
		"region": {int64(len(regions)), g.region}, "nation": {int64(len(nations)), g.nation},
		"supplier": {g.suppliers, g.supplier}, "customer": {g.customers, g.customer},
		"part": {g.parts, g.part}, "partsupp": {g.parts, g.partSuppliers},
		"orders": {g.orders, g.order}, "lineitem": {g.orders, g.lineItems},
	}
	var group errgroup.Group
	for i, t := range Tables {
		group.Go(func() error {
			return writeTable(filepath.Join(dir, t.Name), uint64(i), tables[t.Name].keys, tables[t.Name].write)
		})
	}
	return group.Wait()
}

// writeTable writes the rows of each key from 1, whose random numbers follow from the key and the stream.
func writeTable(dir string, stream uint64, keys int64, write func(*row, int64)) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(dir, "part-00000"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(file, 1<<20)
	var r row
	for key := int64(1); key <= keys && err == nil; key++ {
		r.dice, r.text = newDice(stream, key), r.text[:0]
		write(&r, key)
		_, err = w.Write(r.text)
	}
	return errors.Join(w.Flush(), file.Close())
}
