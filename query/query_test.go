package query_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sluice/sluice/mapreduce"
	"github.com/sluice/sluice/query"
)

// A failer is a test of package testing or of rapid.
type failer interface {
	Helper()
	Context() context.Context
	Cleanup(func())
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

func check(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func open(t failer, options query.Options) *query.Session {
	t.Helper()
	session, err := query.Open(options)
	check(t, err)
	t.Cleanup(func() { check(t, session.Close()) })
	return session
}

const loadSongs = "songs = LOAD 'testdata/songs.txt' AS (title:chararray, artist:chararray, user:chararray, date:chararray);\n"

func TestValues(t *testing.T) {
	session := open(t, query.Options{Warehouse: t.TempDir()})
	for _, tt := range []struct {
		name     string
		language query.Language
		text     string
		want     []any
	}{
		{
			"each type of HiveQL", query.HiveQL,
			"SELECT NULL, CAST(NULL AS STRING), true, 1Y, -2.5e0, 12.50, 'é', '', DATE '1969-12-31', TIMESTAMP '2013-01-05 10:00:00.25'",
			[]any{
				nil, nil, true, int64(1), -2.5, query.Decimal("12.50"), "é", "",
				time.Date(1969, 12, 31, 0, 0, 0, 0, time.UTC), time.Date(2013, 1, 5, 10, 0, 0, 25e7, time.UTC),
			},
		},
		{
			"a tuple and a bag", query.PigLatin,
			loadSongs + `one = FILTER songs BY title == 'Blue in Green' AND user == 'ada';
				parts = FOREACH one GENERATE TOTUPLE(user, 1), TOKENIZE(title); DUMP parts;`,
			[]any{[]any{"ada", int64(1)}, [][]any{{"Blue"}, {"in"}, {"Green"}}},
		},
	} {
		t.Run(tt.name, func(t *testing.T) {
			result, err := session.Query(t.Context(), tt.language, tt.text)
			check(t, err)
			if !reflect.DeepEqual(result.Rows, [][]any{tt.want}) {
				t.Errorf("the rows are %#v, want only %#v", result.Rows, tt.want)
			}
		})
	}
}

func TestSessionKeepsWhatScriptsDefine(t *testing.T) {
	options := query.Options{Warehouse: t.TempDir(), Variables: map[string]string{"hivevar:a": "1"}, Parameters: map[string]string{"who": "ada"}}
	session := open(t, options)
	ask(t, session, query.HiveQL, "SET hivevar:b=2")
	ask(t, session, query.PigLatin, loadSongs)
	if got := ask(t, session, query.HiveQL, "SELECT ${a} + ${b}").rows; got[0][0] != "3" || len(options.Variables) != 1 {
		t.Errorf("the sum is %v, and the caller's variables are %v", got, options.Variables)
	}
	if got := ask(t, session, query.PigLatin, "hers = FILTER songs BY user == '$who'; DUMP hers;").rows; len(got) != 4 {
		t.Errorf("ada's plays are %v, want four", got)
	}
}

func TestHandlerEndsAResult(t *testing.T) {
	session, enough := open(t, query.Options{Warehouse: t.TempDir()}), errors.New("enough")
	for _, want := range []error{nil, enough} {
		results := 0
		err := session.Run(t.Context(), query.Script{Language: query.PigLatin, Text: loadSongs + "DUMP songs; DUMP songs;"}, query.Handler{
			Rows: func(_ []query.Column, rows query.Rows) error {
				for _, err := range rows {
					check(t, err)
					results++
					break
				}
				return want
			},
		})
		if !errors.Is(err, want) || (results == 1) != (want != nil) {
			t.Errorf("a handler that returns %v saw %d results, and Run returned %v", want, results, err)
		}
	}
}

// interruption is called for each row that the function interrupt is given.
var interruption = func() {}

func init() {
	query.Register("interrupt", func(n int64) int64 { interruption(); return n })
}

func TestSelectStartsAgainIfItsFilesAreReplaced(t *testing.T) {
	options := query.Options{Warehouse: t.TempDir(), Job: mapreduce.Options{Workers: 1}}
	reader, writer := open(t, options), open(t, options)
	ask(t, writer, query.HiveQL, "CREATE TABLE t (n INT);"+strings.Repeat("INSERT INTO t VALUES (1);", 40))
	var failure error
	interruption = sync.OnceFunc(func() { _, failure = writer.Query(t.Context(), query.HiveQL, "INSERT OVERWRITE t VALUES (7)") })
	got := ask(t, reader, query.HiveQL, "SELECT sum(interrupt(n)) FROM t").rows[0][0]
	if check(t, failure); got != "7" {
		t.Errorf("the sum is %v, want that of the new rows", got)
	}
}

func TestLocationThatDidNotExistIsPointedOut(t *testing.T) {
	var log strings.Builder
	dir := t.TempDir()
	session := open(t, query.Options{Warehouse: t.TempDir(), Job: mapreduce.Options{Log: &log}})
	ask(t, session, query.HiveQL, "CREATE TABLE a (n INT) LOCATION '"+dir+"'; CREATE TABLE b (n INT) LOCATION '"+dir+"/typo'")
	if want := "table b is empty: file://" + dir + "/typo did not exist, and has been made\n"; log.String() != want {
		t.Errorf("the log has %q, want %q", log.String(), want)
	}
}

func TestFailedInsertLeavesNoPartition(t *testing.T) {
	session := open(t, query.Options{Warehouse: t.TempDir()})
	ask(t, session, query.HiveQL, "CREATE TABLE t (n INT) PARTITIONED BY (a STRING, b STRING)")
	if _, err := session.Query(t.Context(), query.HiveQL, "INSERT INTO t VALUES (1, 'a', 'b'), (2, 'a', repeat('x', 300)), (3, 'c', 'd')"); err == nil {
		t.Errorf("a directory's name of 300 bytes was accepted")
	}
	if rows := ask(t, session, query.HiveQL, "SHOW PARTITIONS t").rows; len(rows) > 0 {
		t.Errorf("the table has the partitions %v", rows)
	}
}

func TestMistakesHaveAPlace(t *testing.T) {
	session := open(t, query.Options{Warehouse: t.TempDir()})
	for language, text := range []string{query.HiveQL: "SELECT 1;\nSELECT nothing", query.PigLatin: loadSongs + "DUMP   nothing;"} {
		_, err := session.Query(t.Context(), query.Language(language), text)
		if mistake, ok := errors.AsType[*query.ScriptError](err); !ok || mistake.Line != 2 || mistake.Column != 8 {
			t.Errorf("%s: got %v, want a mistake at line 2, column 8", text, err)
		}
	}
}

func TestWarehouseIsInHomeAndMadeOnDemand(t *testing.T) {
	home := filepath.Join(t.TempDir(), "home")
	t.Setenv("SLUICE_HOME", home)
	session := open(t, query.Options{})
	ask(t, session, query.HiveQL, "SHOW TABLES")
	if _, err := os.Stat(home); err == nil {
		t.Error("a session that only read has made a directory")
	}
	ask(t, session, query.HiveQL, "CREATE TABLE t (n INT)")
	if got := ask(t, open(t, query.Options{Warehouse: filepath.Join(home, "warehouse")}), query.HiveQL, "SHOW TABLES").rows; len(got) != 1 {
		t.Errorf("the tables are %v, want t", got)
	}
}

func TestRegisterRefusesATakenName(t *testing.T) {
	for _, name := range []string{"upper", "SUM", "initials"} {
		func() {
			defer func() {
				if recover() == nil {
					t.Errorf("%s was registered again", name)
				}
			}()
			query.Register(name, strings.ToUpper)
		}()
	}
}
