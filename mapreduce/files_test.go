package mapreduce_test

import (
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice/sluice/mapreduce"
)

func TestATaskNamesTheFilesOfItsAttemptThatSucceeds(t *testing.T) {
	dir := t.TempDir()
	job := mapreduce.WriteFiles(numbers(4), dir, func(records iter.Seq2[int64, int64], out *mapreduce.Files) error {
		for key := range records {
			out.Result = append(out.Result, out.Next()+" "...)
			fmt.Fprintf(out, "%d of attempt %d", key, out.Attempt().Number)
			out.Records++
		}
		if out.Attempt().Number == 0 {
			return errors.New("try again")
		}
		return nil
	})
	summary, results, err := job.Results(t.Context(), smallWith(2, 0))
	must(t, err)
	var texts []string
	for _, names := range results {
		for name := range strings.FieldsSeq(string(names)) {
			text, err := os.ReadFile(filepath.Join(dir, name))
			must(t, err)
			texts = append(texts, string(text))
		}
	}
	equal(t, "the files", texts, []string{"0 of attempt 1", "1 of attempt 1", "2 of attempt 1", "3 of attempt 1"})
	equal(t, "the counts", []int64{summary.OutputRecords, summary.OutputBytes}, []int64{4, 4 * 14})
}

func TestOnlyFunctionsBeforeOneThatHasHadEnoughAreUnwanted(t *testing.T) {
	type out = *mapreduce.Emitter[int64, int64]
	endless := mapreduce.Map(numbers(1), func(_, _ int64, out out) error {
		for out.Wanted() {
			out.Emit(1, 1)
		}
		return nil
	})
	never := mapreduce.Map(numbers(1), func(_, _ int64, _ out) error { return errors.New("the second part was read") })
	first := mapreduce.MapAll(mapreduce.Union(endless, never), func(records iter.Seq2[int64, int64], out out) error {
		for range records {
			break
		}
		out.Emit(1, 1)
		return nil
	})
	records, _, err := mapreduce.Collect(t.Context(), mapreduce.Map(first, func(_, _ int64, out *mapreduce.Emitter[bool, bool]) error {
		out.Emit(out.Wanted(), true)
		return nil
	}), small)
	must(t, err)
	equal(t, "the records", records, []mapreduce.Record[bool, bool]{{true, true}})
}
