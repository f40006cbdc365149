package hive

import (
	"flag"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/sluice/sluice/blockstore/vfs"
	"github.com/sluice/sluice/mapreduce"
	"github.com/sluice/sluice/query/internal/catalog"
	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/engine"
	"github.com/sluice/sluice/query/internal/syntax"
)

var update = flag.Bool("update", false, "rewrite the results in testdata")

// A transcript writes down what statements produce.
type transcript struct{ strings.Builder }

func (t *transcript) Rows(fields []column.Field, batches iter.Seq2[*column.Batch, error]) error {
	var cells []string
	for _, field := range fields {
		cells = append(cells, field.Name+" "+field.Type.String())
	}
	fmt.Fprintf(t, "(%s)\n", strings.Join(cells, ", "))
	for batch, err := range batches {
		if err != nil {
			return err
		}
		for row := range batch.Rows {
			for i, v := range batch.Columns {
				if cells[i] = "NULL"; !v.IsNull(row) {
					cells[i] = strings.NewReplacer("\n", "␊", "\r", "␍", "\t", "␉", "\x01", "␁").Replace(string(v.AppendText(nil, row)))
				}
			}
			fmt.Fprintln(t, strings.Join(cells, " | "))
		}
	}
	return nil
}

// Text leaves out the plan, whose wording is not this package's.
func (t *transcript) Text(string) error {
	fmt.Fprintln(t, "a plan")
	return nil
}

func (t *transcript) Ran(outcome engine.Outcome) {
	if len(outcome.BadFields) > 0 {
		fmt.Fprintln(t, "bad fields:", outcome.BadFields)
	}
}

func newSession(t testing.TB, dir string) *Session {
	resolver := new(vfs.Resolver)
	t.Cleanup(func() { _ = resolver.Close() })
	return &Session{
		Engine:  &engine.Engine{Resolver: resolver, Listener: new(transcript), Options: mapreduce.Options{Memory: 256 << 20, Workers: 1}},
		Catalog: catalog.New(resolver, filepath.Join(dir, "warehouse")),
	}
}

// output runs a script, and returns its results and its error.
func output(t testing.TB, s *Session, script string) string {
	out := new(transcript)
	s.Engine.Listener = out
	if err := s.Run(t.Context(), syntax.NewSource("", script)); err != nil {
		fmt.Fprintln(out, "error:", err)
	}
	return out.String()
}

var (
	resultLines = regexp.MustCompile(`(?m)^>( .*)?(\n|$)`)
	createTime  = regexp.MustCompile(`\d{4}-\d\d-\d\d \d\d:\d\d:\d\d UTC`)
)

// scripts returns the paragraphs of a file in testdata, without their results, and its data files.
func scripts(t testing.TB, file string) (paragraphs []string, archive *txtar.Archive) {
	archive, err := txtar.ParseFile(file)
	if err != nil {
		t.Fatal(err)
	}
	for paragraph := range strings.SplitSeq(strings.TrimSpace(string(archive.Comment)), "\n\n") {
		paragraphs = append(paragraphs, strings.TrimSpace(resultLines.ReplaceAllString(paragraph, "")))
	}
	return paragraphs, archive
}

// Each paragraph of a file in testdata is a script, and then what it produces after "> ". ${DIR} holds
// the file's data files. Those files that run no jobs run again with a BOM and Windows line ends.
func TestScripts(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txtar")
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			if _, archive := scripts(t, file); len(archive.Files) == 0 && !*update {
				replay(t, file, func(script string) string { return "\uFEFF" + strings.ReplaceAll(script+"\n", "\n", "\r\n") })
			}
			replay(t, file, func(script string) string { return script })
		})
	}
}

func replay(t *testing.T, file string, retype func(script string) string) {
	dir := t.TempDir()
	paragraphs, archive := scripts(t, file)
	if err := txtar.Write(archive, dir); err != nil {
		t.Fatal(err)
	}
	s := newSession(t, dir)
	s.Variables = map[string]string{"hivevar:DIR": dir}
	var got strings.Builder
	for _, script := range paragraphs {
		fmt.Fprintln(&got, script)
		results := strings.ReplaceAll(output(t, s, retype(script)), dir, "${DIR}")
		for line := range strings.Lines(createTime.ReplaceAllString(results, "NOW")) {
			fmt.Fprintln(&got, strings.TrimSpace("> "+line))
		}
		fmt.Fprintln(&got)
	}
	want := archive.Comment
	if archive.Comment = []byte(got.String()); len(archive.Files) == 0 {
		archive.Comment = archive.Comment[:got.Len()-1]
	}
	if *update {
		if err := os.WriteFile(file, txtar.Format(archive), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if changes := diff.Diff(file, want, "got", archive.Comment); changes != nil {
		t.Errorf("%s\nIf the change is meant, run go test -update", changes)
	}
}
