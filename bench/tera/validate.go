package tera

import (
	"bytes"
	"context"
	"fmt"
	"hash/crc32"
	"iter"
	"path/filepath"

	"github.com/sluice/sluice/mapreduce"
	"github.com/sluice/sluice/scheduler/staging"
)

// A Validation is what [Validate] found.
type Validation struct {
	Result

	// Faults describes places where the keys fall, in the words of Hadoop's
	// report: none if the records are sorted, and at most [MaxFaults].
	Faults []string `json:"faults"`
}

// MaxFaults is the most faults that are described.
const MaxFaults = 20

// Validate checks that the records of input are in order, within each file and
// from file to file in name order, and sums their checksum. Unless report is
// empty, it writes Hadoop's report to that new directory. Disorder is not an
// error here: see [Validation.Faults].
func Validate(ctx context.Context, layout mapreduce.Layout, input, report string, options mapreduce.Options) (Validation, error) {
	if report != "" {
		if err := staging.Check(report); err != nil {
			return Validation{}, err
		}
	}
	landmarks, summary, err := mapreduce.Collect(ctx, mapreduce.MapAll(mapreduce.ReadFixed(layout, input), scan), options)
	if err != nil {
		return Validation{}, err
	}
	v := Validation{Result: result(summary), Faults: faults(landmarks)}
	v.OutputRecords = int64(1 + len(v.Faults))
	if report != "" {
		err = writeReport(ctx, v, report)
	}
	return v, err
}

// scan sums a task's records and emits its landmarks, each a file and a key:
// the first record, the last, and both sides of each fall. The input is in
// order exactly if the landmarks of all tasks are.
func scan(records iter.Seq2[[]byte, []byte], out *mapreduce.Emitter[string, []byte]) error {
	var (
		previous     []byte
		previousFile string
		sum          uint64
		falls        int
	)
	for key, value := range records {
		if previous == nil {
			out.Emit(out.File(), key)
		} else if bytes.Compare(previous, key) > 0 && falls < MaxFaults {
			falls++
			out.Emit(previousFile, previous)
			out.Emit(out.File(), key)
		}
		previous, previousFile = append(previous[:0], key...), out.File()
		if sum += uint64(crc32.Update(crc32.ChecksumIEEE(key), crc32.IEEETable, value)); sum >= 1<<63 {
			countChecksum(out.Count, sum)
			sum = 0
		}
	}
	if previous != nil {
		out.Emit(previousFile, previous)
	}
	countChecksum(out.Count, sum)
	return nil
}

func faults(landmarks []mapreduce.Record[string, []byte]) []string {
	found := []string{}
	for i := 1; i < len(landmarks) && len(found) < MaxFaults; i++ {
		switch a, b := landmarks[i-1], landmarks[i]; {
		case bytes.Compare(a.Value, b.Value) <= 0:
		case a.Key == b.Key:
			found = append(found, fmt.Sprintf("misorder in %s between % x and % x", filepath.Base(a.Key), a.Value, b.Value))
		default:
			found = append(found, fmt.Sprintf("bad key partitioning:\n  file %s:end key % x\n  file %s:begin key % x",
				filepath.Base(a.Key), a.Value, filepath.Base(b.Key), b.Value))
		}
	}
	return found
}

func writeReport(ctx context.Context, v Validation, dir string) error {
	lines := mapreduce.Generate(1, 0, func(_, _ int64, out *mapreduce.Emitter[string, string]) error {
		out.Emit("checksum", v.Checksum)
		for _, fault := range v.Faults {
			out.Emit("error", fault)
		}
		return nil
	})
	// Hadoop's report is the output of one reducer, and scripts expect its name.
	_, err := mapreduce.WriteText(mapreduce.Sort(lines, nil), dir).Run(ctx, mapreduce.Options{})
	return err
}

// Verdict returns an error if the records are out of order, or if checksum is
// not empty and is not theirs.
func (v Validation) Verdict(checksum string) error {
	switch {
	case len(v.Faults) > 0:
		return fmt.Errorf("the records are not sorted: %s", v.Faults[0])
	case checksum != "" && checksum != v.Checksum:
		return fmt.Errorf("checksum mismatch: the records sum to %s, not %s; some were lost, added or changed", v.Checksum, checksum)
	}
	return nil
}
