package pig

import (
	"errors"
	"flag"
	"fmt"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/blockstore/vfs"
	"github.com/sluice/sluice/mapreduce"
	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/engine"
	"github.com/sluice/sluice/query/internal/expr"
	"github.com/sluice/sluice/query/internal/syntax"
)

var update = flag.Bool("update", false, "rewrite the results in testdata")

func TestMain(m *testing.M) {
	if err := expr.Register("repeat_text", func(s string, n int64) string { return strings.Repeat(s, int(n&7)) }); err != nil {
		panic(err)
	}
	m.Run()
}

// A transcript is what a session has produced. It sorts each result's rows, unless they are in order.
type transcript struct {
	strings.Builder
	inOrder bool
}

func (t *transcript) Rows(fields []column.Field, batches iter.Seq2[*column.Batch, error]) error {
	var lines []string
	for batch, err := range batches {
		if err != nil {
			return err
		}
		for row := range batch.Rows {
			texts := slices.Repeat([]string{"NULL"}, len(fields))
			for i, v := range batch.Columns {
				if !v.IsNull(row) {
					texts[i] = string(v.AppendText(nil, row))
				}
			}
			lines = append(lines, "["+strings.Join(texts, " | ")+"]\n")
		}
	}
	if !t.inOrder {
		slices.Sort(lines)
	}
	return t.Text(strings.Join(lines, "") + fmt.Sprintf("rows: %d", len(lines)))
}

func (t *transcript) Text(text string) error {
	_, err := fmt.Fprintln(t, strings.TrimSuffix(text, "\n"))
	return err
}

func (t *transcript) Ran(outcome engine.Outcome) {
	for _, name := range slices.Sorted(maps.Keys(outcome.BadFields)) {
		fmt.Fprintf(t, "bad fields in %s: %d\n", name, outcome.BadFields[name])
	}
}

// students is defined before every script.
const students = `s = LOAD 'students.txt' AS (name:chararray, age:int, gpa:double);`

var parameters = map[string]string{"given": "20", "overridden": "0", "nested": "$given/x", "loop": "$loop"}

// newSession returns a session that works in the current directory.
func newSession(t testing.TB) (*Session, *transcript) {
	out := new(transcript)
	session := &Session{
		Engine:     &engine.Engine{Options: mapreduce.Options{Memory: 256 << 20, Workers: 2}, Resolver: new(vfs.Resolver), Listener: out},
		Parameters: parameters,
	}
	check(t, session.Run(t.Context(), syntax.Source{Text: students}))
	return session, out
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// run returns what a script produces, among the files of testdata/files.
func run(t *testing.T, script string) string {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS("testdata/files")))
	t.Chdir(dir)
	session, out := newSession(t)
	out.inOrder = strings.Contains(script, "-- in order")
	if err := session.Run(t.Context(), syntax.NewSource("", script)); err != nil {
		fmt.Fprintln(out, "error:", err)
	}
	return strings.ReplaceAll(out.String(), dir, "DIR")
}

// An example is a script, after a heading that starts with #, and then ---- and what it produces.
type example struct{ heading, script, result string }

func readExamples(t testing.TB, file string) (examples []example) {
	text, err := os.ReadFile(file)
	check(t, err)
	for block := range strings.SplitSeq(strings.TrimSuffix(string(text), "\n"), "\n\n") {
		var e example
		e.script, e.result, _ = strings.Cut(block+"\n", "\n----\n")
		if strings.HasPrefix(e.script, "#") {
			e.heading = e.script[:strings.IndexByte(e.script, '\n')+1]
			e.script = e.script[len(e.heading):]
		}
		examples = append(examples, e)
	}
	return examples
}

func exampleFiles(t testing.TB) []string {
	files, err := filepath.Glob("testdata/*.txt")
	check(t, err)
	return files
}

func TestExamples(t *testing.T) {
	for _, file := range exampleFiles(t) {
		var blocks []string
		for i, e := range readExamples(t, file) {
			t.Run(fmt.Sprint(filepath.Base(file), "/", i), func(t *testing.T) {
				if got := run(t, e.script); *update {
					e.result = got
				} else if got != e.result {
					t.Errorf("%s%s\ngave\n%swant\n%s", e.heading, e.script, got, e.result)
				}
			})
			blocks = append(blocks, e.heading+e.script+"\n----\n"+e.result)
		}
		if *update {
			check(t, os.WriteFile(file, []byte(strings.Join(blocks, "\n")), 0o666))
		}
	}
}

func TestWindowsScriptsChangeNothing(t *testing.T) {
	examples := slices.Concat(readExamples(t, "testdata/errors.txt"), readExamples(t, "testdata/storage.txt")[3:4], readExamples(t, "testdata/relations.txt")[:2])
	for i, e := range examples {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			if got := run(t, "\uFEFF"+strings.ReplaceAll(e.script, "\n", "\r\n")); got != e.result {
				t.Errorf("%s\ngave\n%swant\n%s", e.script, got, e.result)
			}
		})
	}
}

func TestNamesLastUnlessTheScriptIsWrong(t *testing.T) {
	session, out := newSession(t)
	for _, script := range []string{"%declare field age\nDEFINE up UPPER();", "%declare field gpa\ns = FOREACH s GENERATE age; oops", "t = FOREACH s GENERATE up(name), $field; DESCRIBE t;"} {
		if err := session.Run(t.Context(), syntax.NewSource("", script)); (err != nil) != strings.HasSuffix(script, "oops") {
			t.Fatalf("%s: %v", script, err)
		}
	}
	if got, want := out.String(), "t: {chararray,age: int}\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestStream(t *testing.T) {
	const load = "n = STREAM (LIMIT s 1) THROUGH `seq 200000` AS (n:long);"
	for _, tt := range []struct{ name, script, want string }{
		{"more than its pipes hold", load + "c = STREAM n THROUGH `cat` AS (n:long); t = FOREACH (GROUP c ALL) GENERATE SUM(c.n); DUMP t;", "[20000100000]"},
		{"a command may stop reading", load + "c = STREAM n THROUGH `head -n 1`; DUMP c;", "[1]\nrows: 1"},
		{"a command that never ends is ended by LIMIT", "y = LIMIT (STREAM (LIMIT s 1) THROUGH `yes`) 2; DUMP y;", "[y]\n[y]\nrows: 2"},
		{"a failure shows standard error", "c = STREAM s THROUGH `echo oops >&2; exit 3`; DUMP c;", "stderr: oops"},
		{"a missing program", "c = STREAM s THROUGH `no-such-program`; DUMP c;", "exited with status 127"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			if got := run(t, tt.script); !strings.Contains(got, tt.want) {
				t.Errorf("got %s, want %s", got, tt.want)
			}
		})
	}
}

func TestLimits(t *testing.T) {
	const many = 3000
	filter := func(condition string) string { return "f = FILTER s BY " + condition + ";" }
	for _, tt := range []struct{ name, script, refusal string }{
		{"a chain of OR", filter(strings.Repeat("age == 1 OR ", many) + "age == 2"), ""},
		{"a list after IN", filter("age IN (" + strings.Repeat("1, ", many) + "2)"), ""},
		{"a chain of WHEN", filter("CASE age " + strings.Repeat("WHEN 1 THEN true ", many) + "END"), ""},
		{"a wide UNION", "u = UNION s" + strings.Repeat(", s", many) + ";", ""},
		{"many statements", strings.Repeat("s = FILTER s BY age > 1;", 300), ""},
		{"parentheses", filter(strings.Repeat("(", many)), "nested more than 200"},
		{"NOT", filter(strings.Repeat("NOT ", many)), "nested more than 200"},
		{"signs and casts", filter(strings.Repeat("-(int)", many)), "nested more than 200"},
		{"relations", "f = " + strings.Repeat("DISTINCT (", many), "nested more than 200"},
		{"aliases that double", strings.Repeat("s = UNION s, s;", 99), "the query has over"},
		{"fields that double", strings.Repeat("s = FOREACH s GENERATE *, *;", 99), "over 10000 fields"},
		{"tuples that double", strings.Repeat("s = FOREACH s GENERATE ($0, $0);", 99), "over 10000 fields"},
		{"names in a block that double", "f = FOREACH s {" + strings.Repeat("age = age + age;", 99), "an expression has over"},
		{"conditions that double", filter(strings.Repeat("(", 99) + "age > 1" + strings.Repeat(" ? true : false)", 99)), "an expression has over"},
		{"parameters that double", "%declare a x\n" + strings.Repeat("%declare a '$a$a'\n", 99), "at most 16 MiB"},
		{"a parameter that names itself", filter("$loop"), "defined by itself"},
		{"a far position", "f = FOREACH (LOAD 'x') GENERATE $0 .. $999999999;", "the last position"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			session, _ := newSession(t)
			_, err := session.read(syntax.Source{Text: tt.script})
			if (err == nil) != (tt.refusal == "") || err != nil && !strings.Contains(err.Error(), tt.refusal) {
				t.Errorf("got %v, want %q", err, tt.refusal)
			}
		})
	}
}

// FuzzRead checks that any text is either a script whose plans fit together, or has an error with a place.
func FuzzRead(f *testing.F) {
	for _, file := range exampleFiles(f) {
		for _, e := range readExamples(f, file) {
			f.Add(e.script)
		}
	}
	f.Fuzz(func(t *testing.T, script string) {
		session, _ := newSession(t)
		_, err := session.read(syntax.NewSource("", script))
		if _, placed := errors.AsType[*syntax.Error](err); err != nil && (!placed || strings.Contains(err.Error(), "bug in sluice")) {
			t.Fatal(err)
		}
	})
}

func TestManual(t *testing.T) {
	page, err := os.ReadFile("../../../docs/pig.md")
	check(t, err)
	for name := range builtins {
		if !strings.Contains(string(page), "`"+name+"`") && !strings.Contains(string(page), "`"+name+"(") {
			t.Errorf("the manual lacks %s", name)
		}
	}
	t.Chdir(t.TempDir())
	check(t, errors.Join(os.WriteFile("tag.py", nil, 0o666), os.WriteFile("tags.txt", nil, 0o666)))
	for _, rest := range strings.Split(string(page), "```pig\n")[1:] {
		script, _, _ := strings.Cut(rest, "```")
		_, err := (&Session{Parameters: map[string]string{"input": "books"}}).read(syntax.NewSource("", script))
		check(t, err)
	}
}
