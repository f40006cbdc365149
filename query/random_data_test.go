package query_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice/sluice/query"
)

// A kind is a type of the random queries. Doubles are small multiples of a power of two, so that their
// sums are exact in any order. Whatever is not exact is a quotient, which only a query's last column can be.
type kind = rune

const (
	integer   kind = 'i'
	decimal   kind = 'n'
	double    kind = 'd'
	chars     kind = 's'
	boolean   kind = 'b'
	date      kind = 't'
	timestamp kind = 'z'
	quotient  kind = 'q'
)

// Every table has these columns, and the first is unique. Pig reads the first five.
var baseColumns = []struct {
	name, sqlType string
	kind          kind
	values        []string
}{
	{"id", "INT", integer, nil},
	{"big", "BIGINT", integer, strings.Fields("-4000000000 -129 -1 0 1 2 3 255 256 4000000000")},
	{"ratio", "DOUBLE", double, strings.Fields("-1000000.5 -2.5 -0.25 0.0 0.5 1.0 2.0 3.0 7.75 1.0E7")},
	{"word", "STRING", chars, []string{"", "a", "A", "ab", "abc", "b a", " ab ", "a%", "a,b", `say "b"`, "it's", "é", "日本語", "12", "a long value, which no short key holds"}},
	{"flag", "BOOLEAN", boolean, strings.Fields("true false")},
	{"price", "DECIMAL(9,2)", decimal, strings.Fields("-9999999.99 -2.50 -0.01 0.00 0.05 1.00 2.00 3.00 7.75 12.34 99.95")},
	{"born", "DATE", date, strings.Fields("1899-12-31 1969-12-31 1970-01-01 2000-02-29 2012-12-31 2013-01-01 2013-01-31 2013-02-28")},
	{"seen", "TIMESTAMP", timestamp, []string{"1969-12-31 23:59:59.5", "1970-01-01 00:00:00", "2013-01-01 00:00:00", "2013-01-31 12:34:56.789012"}},
	{"tag", "SMALLINT", integer, strings.Fields("-1 0 1 2")},
}

// The tables are each of these sets of rows in each of these forms, named as "few_csv".
var (
	sizes = []struct {
		name string
		rows int
	}{{"few", 6}, {"dozens", 40}, {"many", 2500}, {"none", 0}}
	storages = []string{"text", "windows", "csv", "duckdb", "parquet", "partitioned"}
)

const null = `\N`

// A world is the same tables in sluice and in DuckDB, which gets its rows by INSERT rather than from the files.
type world struct {
	t    *testing.T
	dir  string
	duck *duckDB
}

func newWorld(t *testing.T) *world {
	w := &world{t, t.TempDir(), startDuckDB(t)}
	session := open(t, query.Options{Warehouse: w.path("warehouse")})
	random := rand.New(rand.NewPCG(1, 1))
	for _, size := range sizes {
		rows := make([][]string, size.rows)
		for i, id := range random.Perm(size.rows) {
			rows[i] = []string{fmt.Sprint(id)}
			for _, column := range baseColumns[1:] {
				value := column.values[random.IntN(len(column.values))]
				if random.IntN(5) == 0 {
					value = null
				}
				rows[i] = append(rows[i], value)
			}
		}
		w.tellDuckDB(size.name, rows)
		ask(t, session, query.HiveQL, w.store(size.name, rows))
	}
	return w
}

func (w *world) path(name string) string { return filepath.Join(w.dir, name) }

func declarations(count int) string {
	var columns []string
	for _, column := range baseColumns[:count] {
		columns = append(columns, column.name+" "+column.sqlType)
	}
	return strings.Join(columns, ", ")
}

func (w *world) tellDuckDB(name string, rows [][]string) {
	script := fmt.Sprintf("CREATE TABLE %s (%s);\n", name, declarations(len(baseColumns)))
	if len(rows) > 0 {
		literal := func(value string) string {
			return strings.Replace("'"+strings.ReplaceAll(value, "'", "''")+"'", "'"+null+"'", "NULL", 1)
		}
		script += fmt.Sprintf("INSERT INTO %s VALUES (%s);\n", name, strings.Join(lines(rows, ",", literal), "),("))
	}
	script += fmt.Sprintf("COPY %s TO '%s';\n", name, w.path(name+".parquet"))
	for _, storage := range storages {
		script += fmt.Sprintf("CREATE VIEW %s_%s AS SELECT * REPLACE (id::BIGINT AS id, tag::BIGINT AS tag) FROM %[1]s;\n", name, storage)
	}
	w.duck.must(w.t, script+fmt.Sprintf("CREATE VIEW %s_pig AS SELECT * REPLACE (nullif(word, '') AS word) FROM %[1]s_text", name))
}

func lines(rows [][]string, separator string, field func(string) string) (lines []string) {
	for _, row := range rows {
		var fields []string
		for _, value := range row {
			fields = append(fields, field(value))
		}
		lines = append(lines, strings.Join(fields, separator))
	}
	return lines
}

// store writes the text files, and returns the script that declares them and makes the other tables.
func (w *world) store(name string, rows [][]string) string {
	// write divides the lines between two files.
	write := func(storage, start, lineEnd string, lines []string) {
		dir := w.path(name + "_" + storage)
		check(w.t, os.Mkdir(dir, 0o777))
		for i, part := range [][]string{lines[:len(lines)/3], lines[len(lines)/3:]} {
			check(w.t, os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), []byte(start+strings.Join(part, lineEnd)+lineEnd[:i*len(lineEnd)]), 0o666))
		}
	}
	plain := lines(rows, "|", func(value string) string { return value })
	write("text", "", "\n", plain)
	write("windows", "\uFEFF", "\r\n\r\n", plain)
	write("pig", "", "\n", lines(rows, "\t", func(value string) string { return strings.TrimPrefix(value, null) }))
	write("csv", "the header\n", "\n", lines(rows, ",", func(value string) string {
		if value != "" && !strings.ContainsAny(value, `,"-`) {
			return value
		}
		return `"` + strings.ReplaceAll(value, `"`, `""`) + `"`
	}))
	return strings.NewReplacer("$NAME", name, "$DIR", w.dir, "$COLUMNS", declarations(len(baseColumns)), "$UNTAGGED", declarations(len(baseColumns)-1)).Replace(`
		CREATE EXTERNAL TABLE $NAME_text ($COLUMNS) ROW FORMAT DELIMITED FIELDS TERMINATED BY '|' LOCATION '$DIR/$NAME_text';
		CREATE EXTERNAL TABLE $NAME_windows ($COLUMNS) ROW FORMAT DELIMITED FIELDS TERMINATED BY '|' LOCATION '$DIR/$NAME_windows';
		CREATE EXTERNAL TABLE $NAME_pig ($COLUMNS) ROW FORMAT DELIMITED FIELDS TERMINATED BY '\t' NULL DEFINED AS '' LOCATION '$DIR/$NAME_pig';
		CREATE EXTERNAL TABLE $NAME_csv ($COLUMNS) ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.OpenCSVSerde' LOCATION '$DIR/$NAME_csv'
			TBLPROPERTIES ('skip.header.line.count' = '1', 'serialization.null.format' = '\\N');
		CREATE TABLE $NAME_duckdb ($COLUMNS) STORED AS PARQUET;
		LOAD DATA LOCAL INPATH '$DIR/$NAME.parquet' INTO TABLE $NAME_duckdb;
		CREATE TABLE $NAME_parquet STORED AS PARQUET AS SELECT * FROM $NAME_text;
		CREATE TABLE $NAME_partitioned ($UNTAGGED) PARTITIONED BY (tag SMALLINT);
		INSERT INTO $NAME_partitioned PARTITION (tag) SELECT * FROM $NAME_text;`)
}
