package hive

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice/sluice/query/internal/plan"
	"github.com/sluice/sluice/query/internal/syntax"
)

// plans parses and binds a script, and runs none of it.
func plans(t testing.TB, s *Session, script string) (nodes []plan.Node, err error) {
	defer syntax.Catch(&err)
	for _, next := range parse(syntax.NewSource("", script), variables{}) {
		if p, ok := next.statement.(planner); ok {
			nodes = append(nodes, p.plan(t.Context(), s.runner(t.Context(), next.source)))
		}
	}
	return nodes, nil
}

func sessionWith(t testing.TB, tables string) *Session {
	s := newSession(t, t.TempDir())
	if out := output(t, s, tables); out != "" {
		t.Fatal(out)
	}
	return s
}

func TestLimits(t *testing.T) {
	s := sessionWith(t, "CREATE TABLE t (a INT)")
	nested := func(open, inner, end string, n int) string {
		return strings.Repeat(open, n) + inner + strings.Repeat(end, n)
	}
	steps := func(first, next, last string, n int) string {
		for i := range n {
			first += fmt.Sprintf(next, i, i+1)
		}
		return first + fmt.Sprintf(last, n)
	}
	const deep = "nested more than 200 deep"
	for _, tt := range []struct{ name, script, want string }{
		{"parentheses within the limit", "SELECT " + nested("(", "1", ")", 190), ""},
		{"subqueries within the limit", nested("SELECT * FROM (", "SELECT 1", ") x", 190), ""},
		{"a long OR", "SELECT 1 FROM t WHERE " + nested("a = 1 OR ", "a = 2", "", 5000), ""},
		{"a long IN", "SELECT a IN (" + nested("1, ", "2", "", 20_000) + ") FROM t", ""},
		{"a long CASE", "SELECT CASE a " + nested("WHEN 1 THEN 2 ", "END", "", 3000) + " FROM t", ""},
		{"a long UNION", nested("SELECT a FROM t UNION ", "SELECT 1", "", 3000), ""},
		{"many rows", "INSERT INTO t VALUES " + nested("(1), ", "(2)", "", 5000), ""},

		{"parentheses", "SELECT " + nested("(", "1", ")", 100_000), deep},
		{"calls", "SELECT " + nested("abs(", "1", ")", 100_000), deep},
		{"NOT", "SELECT " + nested("NOT ", "TRUE", "", 100_000), deep},
		{"signs", "SELECT " + nested("- ", "a", "", 100_000), deep},
		{"intervals", "SELECT " + nested("INTERVAL (", "1", ") DAY", 100_000), deep},
		{"sums", "SELECT " + nested("1 + ", "1", "", 100_000), deep},
		{"subqueries", nested("SELECT * FROM (", "SELECT 1", ") x", 1000), deep},
		{"joins in parentheses", "SELECT 1 FROM " + nested("(", "t", ")", 100_000), deep},
		{"EXPLAIN", nested("EXPLAIN ", "SELECT 1", "", 1000), "EXPLAIN takes"},
		{"joins", "SELECT 1 FROM " + nested("t, ", "t", "", 1000), "more than 200 tables"},
		{"BETWEEN that doubles its operand", "SELECT " + nested("(", "a", " BETWEEN 1 AND 2)", 60), "parts"},
		{"WITH that doubles its columns", steps("WITH w0 AS (SELECT 1)", ", w%[2]d AS (SELECT *, * FROM w%[1]d)", " SELECT 1 FROM w%d", 60), "columns"},
		{"WITH that doubles its steps", steps("WITH w0 AS (SELECT 1)", ", w%[2]d AS (SELECT 1 FROM w%[1]d, w%[1]d)", " SELECT 1 FROM w%d", 60), "steps"},
		{"a long WITH", steps("WITH w0 AS (SELECT 1)", ", w%[2]d AS (SELECT * FROM w%[1]d)", " SELECT 1 FROM w%d", 2000), "steps in a row"},
		{"SET that doubles a value", steps("SET v0=x;", "SET v%[2]d=${v%[1]d}${v%[1]d};", "SELECT '${v%d}'", 60), "16 MiB"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			_, err := plans(t, s, tt.script)
			if (err == nil) != (tt.want == "") || err != nil && (!strings.Contains(err.Error(), tt.want) || len(err.Error()) > 1000) {
				t.Errorf("got %.1000v, want %q", err, tt.want)
			}
		})
	}
}

func TestReservedWordsAreInOrder(t *testing.T) {
	for _, word := range reserved {
		if !isReserved(syntax.Token{Kind: syntax.Word, Text: word}) {
			t.Errorf("%s is not found", word)
		}
	}
}

func TestSettingsReachJobs(t *testing.T) {
	s := sessionWith(t, "SET mapred.reduce.tasks=3; SET tez.queue.name=etl; SET mapreduce.job.name=nightly plays")
	if o := s.Engine.Options; o.Reducers != 3 || o.Queue != "etl" || o.Name != "nightly plays" {
		t.Errorf("got %+v", o)
	}
	s.Variables["hive.default.fileformat"] = "ORC" // as --hiveconf does
	if out := output(t, s, "SELECT 1"); !strings.Contains(out, "hive.default.fileformat=ORC is not supported") {
		t.Errorf("got %s", out)
	}
}

// Any text is either a sound plan, or an error at a place in that text.
func FuzzBind(f *testing.F) {
	files, _ := filepath.Glob("testdata/*.txtar")
	for _, file := range files {
		paragraphs, _ := scripts(f, file)
		for _, script := range paragraphs {
			f.Add(strings.ReplaceAll(script, "${DIR}", "dir"))
		}
	}
	s := sessionWith(f, `CREATE TABLE t (a INT, b STRING, d DATE); CREATE TABLE u (a INT, c STRING);
		CREATE TABLE p (a INT) PARTITIONED BY (y INT, m STRING); CREATE TABLE l (k INT, a STRING); CREATE TABLE r (b STRING, k BIGINT);
		CREATE TABLE songs (title STRING, artist STRING, user STRING, date DATE)`)
	f.Fuzz(func(t *testing.T, script string) {
		syntax.Complete(script, syntax.Hive)
		nodes, err := plans(t, s, script)
		for _, node := range nodes {
			if node != nil { // as it is for CREATE TABLE without AS
				plan.Describe(node)
			}
		}
		if at, ok := errors.AsType[*syntax.Error](err); ok {
			if at.Line > strings.Count(syntax.NewSource("", script).Text, "\n")+1 || !strings.Contains(script, at.Text) || strings.Contains(at.Error(), "a bug in sluice") {
				t.Fatal(err)
			}
		}
	})
}
