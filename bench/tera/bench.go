package tera

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize"

	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/mapreduce"
	"github.com/sluice/sluice/scheduler/staging"
)

// A Benchmark is a run of all three programs whose checksums agreed.
type Benchmark struct {
	Bytes    int64   `json:"bytes"`
	Rows     int64   `json:"rows"`
	Checksum string  `json:"checksum"`
	Seconds  float64 `json:"seconds"` // of the phases together
	Disk     Disk    `json:"disk"`
	Phases   []Phase `json:"phases"`
}

// A Phase is one program's speed beside the hardware's. All three rates are in
// bytes of the data set.
type Phase struct {
	Name string `json:"name"`
	mapreduce.Summary
	BytesPerSecond float64 `json:"bytes_per_s"`

	// DiskAllows is the rate if the phase's I/O had run at the disk's full speed
	// all the time, and CoresAllow if its CPU time had kept every core busy.
	DiskAllows float64 `json:"disk_allows_bytes_per_s"`
	CoresAllow float64 `json:"cores_allow_bytes_per_s"`

	// Bottleneck is "disk" or "cores", whichever allows less.
	Bottleneck string `json:"bottleneck"`
}

func (b *Benchmark) add(name string, s mapreduce.Summary) {
	diskTime := float64(s.ReadBytes)/b.Disk.ReadBytesPerSecond + float64(s.WrittenBytes)/b.Disk.WriteBytesPerSecond
	coreTime := max(s.CPUSeconds, 1e-6) / float64(s.Budget.Cores)
	bytes := float64(b.Bytes)
	phase := Phase{name, s, bytes / s.Seconds, bytes / diskTime, bytes / coreTime, "cores"}
	if diskTime > coreTime {
		phase.Bottleneck = "disk"
	}
	b.Phases = append(b.Phases, phase)
	b.Seconds += s.Seconds
}

// Bench generates, sorts and validates at least one row in a directory that it
// makes in dir and removes again. It asks options for those of each phase as
// that starts.
func Bench(ctx context.Context, rows int64, dir string, options func(phase string) mapreduce.Options) (b Benchmark, err error) {
	const prefix, maxProbe, maxRows = ".sluice-bench-", 1 << 30, math.MaxInt64 / 2 / RecordLength
	if rows < 1 || rows > maxRows {
		return b, fmt.Errorf("cannot sort %d rows; choose 1 to %d", rows, int64(maxRows))
	}
	b.Rows, b.Bytes = rows, rows*RecordLength
	staging.Sweep(dir, prefix)
	work, err := staging.MakeLocked(dir, prefix)
	if err != nil {
		return b, fmt.Errorf("cannot work in %s: %w; name a directory that you can write to", dir, direct.Cause(err))
	}
	defer work.Close()              //nolint:errcheck // it is only a lock
	defer os.RemoveAll(work.Name()) //nolint:errcheck // the next run sweeps what is left
	if free, known := direct.FreeSpace(dir); known && free/2 < b.Bytes {
		return b, fmt.Errorf("the input and the output need %s in %s, and %s is free; choose a smaller size or another directory",
			humanize.Bytes(2*uint64(b.Bytes)), dir, humanize.Bytes(uint64(free)))
	}
	if b.Disk, err = probeDisk(ctx, work.Name(), min(b.Bytes, maxProbe)); err != nil {
		return b, err
	}

	input, output := filepath.Join(work.Name(), "input"), filepath.Join(work.Name(), "output")
	generated, err := Gen(ctx, rows, input, options("teragen"))
	if err != nil {
		return b, err
	}
	b.add("teragen", generated.Summary)

	sorted, err := Sort(Layout, input, output).Run(ctx, options("terasort"))
	if err != nil {
		return b, err
	}
	b.add("terasort", sorted)

	checked, err := Validate(ctx, Layout, output, "", options("teravalidate"))
	if err != nil {
		return b, err
	}
	b.add("teravalidate", checked.Summary)
	if b.Checksum = checked.Checksum; checked.Rows != rows {
		return b, fmt.Errorf("the sorted output has %d rows instead of %d", checked.Rows, rows)
	}
	return b, checked.Verdict(generated.Checksum)
}
