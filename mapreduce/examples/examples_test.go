package examples_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/mapreduce"
	"github.com/sluice/sluice/mapreduce/examples"
)

// run returns the output of a job on one file.
func run(t *testing.T, content string, options mapreduce.Options, job func(input, output string) *mapreduce.Job) (string, mapreduce.Summary) {
	t.Helper()
	input, output := filepath.Join(t.TempDir(), "input"), filepath.Join(t.TempDir(), "output")
	if err := os.WriteFile(input, []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
	summary, err := job(input, output).Run(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	var all strings.Builder
	files, _ := filepath.Glob(filepath.Join(output, "part-*"))
	for _, file := range files {
		part, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		all.Write(part)
	}
	return all.String(), summary
}

func TestJobs(t *testing.T) {
	for _, tt := range []struct {
		name        string
		job         func(inputs []string, output string) *mapreduce.Job
		input, want string
	}{
		{"WordCount keeps case and punctuation", examples.WordCount, "b a\tB\r\na,\fb\n\n a", "B\t1\na\t2\na,\t1\nb\t2\n"},
		{"SortLines keeps duplicates and blank lines", examples.SortLines, "b\r\né\n\nb\na\tz", "\na\tz\nb\nb\né\n"},
		{"WordMean counts UTF-16 code units", examples.WordMean, "ab é\n😀 \xff", "count\t4\nlength\t6\n"},
		{"WordMean writes nothing without words", examples.WordMean, " \n", ""},
	} {
		t.Run(tt.name, func(t *testing.T) {
			got, _ := run(t, tt.input, mapreduce.Options{Maps: 3, Reducers: 1}, func(in, out string) *mapreduce.Job { return tt.job([]string{in}, out) })
			if got != tt.want {
				t.Fatalf("output = %q, want %q", got, tt.want)
			}
		})
	}
}

// Grep's short cuts must never change what the regexp package would find.
func TestGrepMatchesRegexp(t *testing.T) {
	random, pieces := rand.New(rand.NewPCG(1, 1)), []string{"a", "a", "b", "b", "c", "A", " ", "é", "\xff", "\n", "\n"}
	var text strings.Builder
	text.WriteString("ab")
	for i := range 5000 {
		if i == 3000 {
			pieces = append(pieces, "\r\n", "\r")
		}
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	plain := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text.String())
	for _, pattern := range []string{
		`aa`, `(ab)`, `(?i)ab`, `[aA]`, `^ab`, `ab$`, `\bab`, `a|bc`, `ab|ac`, `(abc)?b`, `(abc)*a`, `(abc){0,2}b`, `c(ab){1,2}`, `(ab)+c`,
		`\w+ (\S+)`, `(a)|b`, `é.`, `\x{fffd}a`, `\x{d800}`, `c*`, ``, `^$`, `^.`, `(.)$`, `\s`,
	} {
		re := regexp.MustCompile(pattern)
		counts := map[string]int{}
		for line := range strings.Lines(plain) {
			for _, groups := range re.FindAllSubmatch([]byte(strings.TrimSuffix(line, "\n")), -1) {
				if last := groups[len(groups)-1]; last != nil {
					counts[string(last)]++
				}
			}
		}
		var want strings.Builder
		for _, match := range slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) }) {
			fmt.Fprintf(&want, "%d\t%s\n", counts[match], match)
		}
		got, _ := run(t, "\ufeff"+text.String(), mapreduce.Options{Maps: 2, Reducers: 3}, func(in, out string) *mapreduce.Job {
			return examples.Grep{Inputs: []string{in}, Output: out, Pattern: pattern, Group: re.NumSubexp()}.Job()
		})
		if got != want.String() {
			t.Errorf("%s found %.200q, want %.200q", pattern, got, want.String())
		}
	}
}

// Each of the line's million matches takes a search to its end.
func TestGrepIsCanceledInsideALine(t *testing.T) {
	input := filepath.Join(t.TempDir(), "input")
	if err := os.WriteFile(input, []byte(strings.Repeat("a", 1<<20)), 0o666); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	job := examples.Grep{Inputs: []string{input}, Output: input + ".found", Pattern: `a.*b|a`}.Job()
	if _, err := job.Run(ctx, mapreduce.Options{Memory: 256 << 20, Workers: 1}); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("err = %v, want %v", err, context.DeadlineExceeded)
	}
}

func TestPiGivesHadoopsDigits(t *testing.T) {
	for pi, want := range map[examples.Pi]string{
		{Maps: 2, Samples: 10}:       "3.80000000000000000000",
		{Maps: 10, Samples: 100}:     "3.14800000000000000000",
		{Maps: 16, Samples: 1000}:    "3.14250000000000000000",
		{Maps: 16, Samples: 100_000}: "3.14157500000000000000",
	} {
		estimate, summary, err := pi.Estimate(t.Context(), mapreduce.Options{})
		if err != nil || estimate.FloatString(20) != want || summary.Tasks != pi.Maps {
			t.Errorf("%+v = %v in %d tasks, %v; want %s", pi, estimate, summary.Tasks, err, want)
		}
	}
}

func referenceRanks(edges [][2]int, iterations int) map[int]float64 {
	degrees, ranks := map[int]float64{}, map[int]float64{}
	for _, edge := range edges {
		degrees[edge[0]]++
		ranks[edge[0]], ranks[edge[1]] = 0, 0
	}
	n := float64(len(ranks))
	for node := range ranks {
		ranks[node] = 1 / n
	}
	for range iterations {
		dangling, next := 0.0, map[int]float64{}
		for node, rank := range ranks {
			if degrees[node] == 0 {
				dangling += rank
			}
		}
		for node := range ranks {
			next[node] = 0.15/n + 0.85*dangling/n
		}
		for _, edge := range edges {
			next[edge[1]] += 0.85 * ranks[edge[0]] / degrees[edge[0]]
		}
		ranks = next
	}
	return ranks
}

func TestPageRankMatchesReference(t *testing.T) {
	for _, tt := range []struct{ nodes, edges, iterations int }{{1, 0, 2}, {1, 1, 1}, {10, 12, 20}, {8000, 40_000, 3}} {
		random := rand.New(rand.NewPCG(1, uint64(tt.edges)))
		var edges [][2]int
		var text strings.Builder
		for range tt.edges {
			edge := [2]int{random.IntN(1 + random.IntN(tt.nodes)), random.IntN(tt.nodes)} // hubs, and nodes without links
			edges = append(edges, edge)
			fmt.Fprintln(&text, edge[0], edge[1])
		}
		var outputs []string
		for _, options := range []mapreduce.Options{{}, {Memory: 9 << 20, Workers: 2, Maps: 5, Reducers: 3}, {Memory: 32 << 20, Reducers: 7}} {
			output, summary := run(t, text.String(), options, func(in, out string) *mapreduce.Job {
				return examples.PageRank{Edges: in, Output: out, Iterations: tt.iterations}.Job()
			})
			if outputs = append(outputs, output); output != outputs[0] {
				t.Fatalf("%+v: the ranks change with %+v", tt, options)
			}
			if summary.InputRecords != int64(tt.edges) || len(summary.Stages) > 2*tt.iterations+6 {
				t.Fatalf("%+v: %d stages read %d edges, want each read once", tt, len(summary.Stages), summary.InputRecords)
			}
		}

		want, previous := referenceRanks(edges, tt.iterations), 1.0
		for line := range strings.Lines(outputs[0]) {
			name, number, _ := strings.Cut(strings.TrimSpace(line), "\t")
			node, _ := strconv.Atoi(name)
			rank, _ := strconv.ParseFloat(number, 64)
			if math.Abs(rank-want[node]) > 1e-9*rank || rank > previous {
				t.Fatalf("%+v: node %s has %v after %v, want %v", tt, name, rank, previous, want[node])
			}
			previous = rank
			delete(want, node)
		}
		if len(want) > 0 {
			t.Fatalf("%+v: %d nodes are missing", tt, len(want))
		}
	}
}
