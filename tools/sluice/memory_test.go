package main

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"

	"github.com/klauspost/compress/zstd"
)

// A process's peak RSS starts from its parent's, which here may be large. With
// this variable set, the test binary is a small parent that reports the peak.
const peakReportVariable = "SLUICE_TEST_PEAK_REPORT"

func reportPeak(report string, args []string) error {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return err
	}
	kibibytes := cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	return os.WriteFile(report, strconv.AppendInt(nil, kibibytes, 10), 0o666)
}

// runWithin runs a job that is too large for its memory, and checks its peak RSS.
func (s shell) runWithin(mebibytes int, line string) result {
	s.t.Helper()
	self, err := os.Executable()
	check(s.t, err)
	s.adjust = func(cmd *exec.Cmd) {
		cmd.Path, cmd.Args = self, append([]string{self}, cmd.Args...)
		cmd.Env = append(os.Environ(), peakReportVariable+"="+s.path("peak"))
	}
	r := s.run(fmt.Sprintf("%s --memory %dMiB", line, mebibytes))
	report, err := os.ReadFile(s.path("peak"))
	check(s.t, err)
	kibibytes, err := strconv.ParseFloat(string(report), 64)
	check(s.t, err)

	peak, limit := kibibytes/1024, 1.1*float64(mebibytes)+64
	s.t.Logf("%s in %d MiB: peak RSS %.0f MiB, limit %.0f MiB", line, mebibytes, peak, limit)
	if peak > limit {
		s.t.Error("the peak is over the limit")
	}
	if r.SpilledBytes == 0 {
		s.t.Error("nothing was spilled, so the job does not test the limit")
	}
	return r
}

func (r result) hasTasks(t *testing.T, maps, reducers int) {
	t.Helper()
	tasks := map[string]int{}
	for _, stage := range r.Stages {
		tasks[stage.Name] = stage.Tasks
	}
	if tasks["map"] != maps || tasks["reduce"] != reducers {
		t.Errorf("the tasks were %v, want %d maps and %d reducers", tasks, maps, reducers)
	}
}

func TestMemoryOfManyMapsByManyReducers(t *testing.T) {
	s := newShell(t)
	s.run("teragen 1m in")
	s.runWithin(64, "terasort in out --maps 10000 --reducers 10000").hasTasks(t, 10_000, 10_000)
	s.validate("out", 1e6, checksum1m)
}

func TestMemoryOfLargeTeraSorts(t *testing.T) {
	s := newShell(t)
	s.run("teragen 5m in")
	s.runWithin(64, "terasort in out --maps 2000 --reducers 1").hasTasks(t, 2000, 1)
	s.validate("out", 5e6, checksum5m)
	check(t, os.RemoveAll(s.path("out")))

	s.runWithin(128, "terasort in out")
	s.validate("out", 5e6, checksum5m)
}

func TestMemoryOfTextJobs(t *testing.T) {
	const lines = 1_500_000 // 107 MiB, where the limit is 82
	s := newShell(t)
	s.writeLines("in", lines)
	s.runWithin(16, "sort in sorted")
	s.holdsLines("sorted", lines, "")
	s.runWithin(16, "wordcount in sorted counts --reducers 1")
	s.holdsLines("counts", lines, "\t2")
}

func TestMemoryOfManyDecompressors(t *testing.T) {
	const lines, files = 120_000, 24 // 9 MB each, which fills the window
	s := newShell(t)
	s.writeLines("plain", lines)
	text, err := os.ReadFile(s.path("plain"))
	check(t, err)
	encoder, err := zstd.NewWriter(nil, zstd.WithWindowSize(8<<20), zstd.WithEncoderLevel(zstd.SpeedFastest))
	check(t, err)
	packed := encoder.EncodeAll(text, nil)
	for i := range files {
		check(t, os.WriteFile(s.path(fmt.Sprint(i, ".zst")), packed, 0o666))
	}
	s.runWithin(64, "wordcount *.zst counts --workers 12 --reducers 1")
	s.holdsLines("counts", lines, fmt.Sprint("\t", files))
}
