package tera

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/mapreduce"
)

func checkEmpty(t *testing.T, dir string) {
	t.Helper()
	if entries, err := os.ReadDir(dir); err != nil || len(entries) > 0 {
		t.Errorf("left behind: %v, %v", entries, err)
	}
}

func TestBench(t *testing.T) {
	for count, checksum := range map[int64]string{1: "97503e23", 1000: "1f9ffe645ec"} {
		dir := t.TempDir()
		must(t, os.Mkdir(filepath.Join(dir, ".sluice-bench-of-a-dead-run"), 0o777))
		var asked, ran []string
		b, err := Bench(t.Context(), count, dir, func(phase string) mapreduce.Options {
			asked = append(asked, phase)
			return options(2, 3)
		})
		must(t, err)
		if b.Rows != count || b.Bytes != count*RecordLength || b.Checksum != checksum {
			t.Errorf("%d rows: found %d rows, %d bytes and checksum %s", count, b.Rows, b.Bytes, b.Checksum)
		}
		for _, phase := range b.Phases {
			if ran = append(ran, phase.Name); phase.InputRecords != count {
				t.Errorf("%s read %d of %d rows", phase.Name, phase.InputRecords, count)
			}
		}
		if want := []string{"teragen", "terasort", "teravalidate"}; !slices.Equal(asked, want) || !slices.Equal(ran, want) {
			t.Errorf("asked for the options of %v and ran %v, want %v", asked, ran, want)
		}
		_, err = json.Marshal(b) // refuses a rate that is not finite
		must(t, err)
		checkEmpty(t, dir)
	}
}

func TestTheBottleneckIsWhatAllowsLess(t *testing.T) {
	b := Benchmark{Bytes: 1200, Disk: Disk{ReadBytesPerSecond: 200, WriteBytesPerSecond: 100}}
	for _, cpuSeconds := range []float64{4, 12} {
		b.add("", mapreduce.Summary{Seconds: 10, CPUSeconds: cpuSeconds, ReadBytes: 200, WrittenBytes: 300, Budget: mapreduce.Budget{Cores: 2}})
	}
	for i, want := range []string{"120 300 600 disk", "120 300 200 cores"} {
		if p := b.Phases[i]; fmt.Sprint(p.BytesPerSecond, p.DiskAllows, p.CoresAllow, " ", p.Bottleneck) != want {
			t.Errorf("phase = %+v, want %s", p, want)
		}
	}
	if b.Seconds != 20 {
		t.Errorf("two phases of 10 s took %v", b.Seconds)
	}
}

func TestBenchNoticesLostRecords(t *testing.T) {
	for want, spoil := range map[string]func([]byte) []byte{
		"999 rows instead of 1000": func(data []byte) []byte { return data[RecordLength:] },
		"checksum mismatch":        func(data []byte) []byte { return append(data[:len(data)-1], 0) },
	} {
		dir := t.TempDir()
		_, err := Bench(t.Context(), 1000, dir, func(phase string) mapreduce.Options {
			if phase == "teravalidate" {
				outputs, err := filepath.Glob(filepath.Join(dir, "*", "output"))
				must(t, err)
				must(t, os.WriteFile(filepath.Join(outputs[0], "part-r-00000"), spoil(readPart(t, outputs[0], "r", 0)), 0o666))
			}
			return options(1, 1)
		})
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("error = %v, want one that says %q", err, want)
		}
		checkEmpty(t, dir)
	}
}

func TestBenchRefuses(t *testing.T) {
	dir, anyOptions := t.TempDir(), func(string) mapreduce.Options { return options(0, 0) }
	for count, want := range map[int64]string{
		0: "cannot sort 0 rows", -1: "cannot sort -1 rows", math.MaxInt64 / 50: "cannot sort", 1e16: "choose a smaller size",
	} {
		if _, err := Bench(t.Context(), count, dir, anyOptions); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%d rows: error = %v, want one that says %q", count, err, want)
		}
	}
	if _, err := Bench(t.Context(), 1, filepath.Join(dir, "missing"), anyOptions); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a missing directory: error = %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Bench(ctx, 1, dir, anyOptions); !errors.Is(err, context.Canceled) {
		t.Errorf("canceled: error = %v", err)
	}
	checkEmpty(t, dir)
}
