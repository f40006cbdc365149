package shuffle_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/shuffle"
)

// Every request fails in turn: those of spills, of merges of small runs, and of
// a consumer's passes. The attempt that meets it fails, and the next succeeds.
func TestAnIOErrorLosesNothing(t *testing.T) {
	const tasks = 36
	errDisk, records := errors.New("disk failed"), numbered(20)
	for fail, met := 1, true; met; fail++ {
		r := newRig(shuffle.Config{}, shuffle.Spec{Partitions: 1}, minArena)
		requests := 0
		r.scratch.fault = func() error {
			if requests++; requests == fail {
				return errDisk
			}
			return nil
		}
		met = false
		retry := func(attempt func() error) {
			if err := attempt(); errors.Is(err, errDisk) {
				met = true
				must(t, attempt())
			} else {
				must(t, err)
			}
		}
		for task := range tasks {
			retry(func() error { return r.collect(t.Context(), task, records) })
		}
		var got []record
		retry(func() (err error) { got, err = r.read(t.Context(), 0); return err })
		if len(got) != tasks*len(records) || met != (requests >= fail) {
			t.Fatalf("request %d of %d failed: %d records came, and the error was seen: %v", fail, requests, len(got), met)
		}
		r.close(t)
	}
}

func TestADamagedSpillIsAnError(t *testing.T) {
	r := newRig(shuffle.Config{Compression: shuffle.CompressNone}, shuffle.Spec{Partitions: 1}, 4<<20)
	defer r.close(t)
	must(t, r.collect(t.Context(), 0, numbered(5000)))
	r.scratch.extents[0].data[200_000] ^= 1
	got, err := r.read(t.Context(), 0)
	if !errors.Is(err, shuffle.ErrDamaged) || !strings.Contains(err.Error(), "run the job again") {
		t.Fatalf("err = %v, want %v", err, shuffle.ErrDamaged)
	}
	if !sameRecords(got, numbered(len(got))) {
		t.Fatal("a wrong record came before the error")
	}
}

func TestTooLittleScratchNamesTheBytes(t *testing.T) {
	for _, tt := range []struct {
		name    string
		exact   bool
		spilled bool
		want    string
	}{
		{"a known size is refused at the first spill", true, false, "about 10 MB more is needed and 3.0 MB is free"},
		{"an estimate is not trusted to refuse", false, true, "about 7.6 MB more is needed and 604 kB is free"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			r := newRig(shuffle.Config{SortBuffer: 1 << 20, Compression: shuffle.CompressNone},
				shuffle.Spec{Partitions: 1, Bytes: 10e6, Exact: tt.exact}, 4<<20)
			defer r.close(t)
			r.scratch.capacity = 3e6
			err := r.collect(t.Context(), 0, numbered(100_000))
			if !errors.Is(err, shuffle.ErrNoScratch) || !strings.Contains(err.Error(), tt.want) || (r.node.Stats().SpilledBytes > 0) != tt.spilled {
				t.Fatalf("err = %v after %d bytes, want %q", err, r.node.Stats().SpilledBytes, tt.want)
			}
		})
	}
}

func TestARecordAtTheLimitPassesAndOneOverItDoesNot(t *testing.T) {
	r := newRig(shuffle.Config{}, shuffle.Spec{Partitions: 1}, minArena)
	defer r.close(t)
	largest := record{key: strings.Repeat("k", maxRecord)}
	for task := range 5 {
		must(t, r.collect(t.Context(), task, []record{largest}))
	}
	if err := r.collect(t.Context(), 5, []record{{largest.key, "v"}}); !errors.Is(err, shuffle.ErrRecordTooLarge) {
		t.Fatalf("err = %v, want %v", err, shuffle.ErrRecordTooLarge)
	}
	if got, err := r.read(t.Context(), 0); err != nil || len(got) != 5 || got[4] != largest {
		t.Fatalf("%d records came: %v", len(got), err)
	}
}

func TestAPanicWhileMergingRunsLosesNothing(t *testing.T) {
	r := newRig(shuffle.Config{}, shuffle.Spec{Partitions: 1}, 8<<20)
	defer r.close(t)
	for task := range 32 {
		must(t, r.collect(t.Context(), task, numbered(1)))
	}
	r.order.Compare = func(_, _ []byte) int { panic("bad comparator") }
	func() {
		defer func() {
			if recover() == nil {
				t.Error("the runs were not merged")
			}
		}()
		_ = r.collect(t.Context(), 32, nil)
	}()
	r.order.Compare = nil
	if got, err := r.read(t.Context(), 0); err != nil || len(got) != 32 {
		t.Fatalf("%d records came, want 32: %v", len(got), err)
	}
}

func TestCancellationStopsACollector(t *testing.T) {
	r := newRig(shuffle.Config{SortBuffer: 4096}, shuffle.Spec{Partitions: 1}, minArena)
	defer r.close(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := r.collect(ctx, 0, numbered(1000)); !errors.Is(err, context.Canceled) {
		t.Fatalf("err = %v, want %v", err, context.Canceled)
	}
}

func TestASlowDiskTurnsCompressionOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(shuffle.Config{SortBuffer: 1 << 20}, shuffle.Spec{Partitions: 1}, 2<<20)
		defer r.close(t)
		r.scratch.delay = 10 * time.Millisecond
		r.queue.Meter.SetCores(1)
		r.queue.Meter.Enter()
		must(t, r.collect(t.Context(), 0, numbered(50_000)))
		if stats := r.node.Stats(); stats.CompressedBytes < stats.RawBytes*8/10 {
			t.Fatalf("only %d of %d bytes were compressed", stats.CompressedBytes, stats.RawBytes)
		}
	})
}
