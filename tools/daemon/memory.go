package daemon

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"golang.org/x/sys/unix"

	"github.com/sluice/sluice/blockstore/clock"
)

const (
	// minHeadroom keeps a small heap from being collected constantly.
	minHeadroom = 16 << 20

	// A process that allocates less than quietBytes in a quietPeriod is idle. It
	// returns its free memory if it has allocated worthReturning since it last did.
	quietPeriod    = time.Second
	quietBytes     = 256 << 10
	worthReturning = 2 << 20
)

// MachineMemory returns the size of the machine's memory, or the limit of this
// process's cgroup if that is lower.
func MachineMemory() int64 {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info) // it fails only for a bad address
	total := info.Totalram * uint64(info.Unit)
	if limit, err := memlimit.FromCgroup(); err == nil && limit > 0 {
		total = min(total, limit)
	}
	return int64(total)
}

// gcPercent returns the growth to allow between collections. Go's 100% spreads
// the cost of marking, but only memory with pointers costs anything to mark, and
// nearly all of a large namespace has none.
func gcPercent(live, withPointers uint64) int {
	headroom := max(minHeadroom, withPointers, live/16)
	return int(min(100*headroom/max(live, 1), 400)) // Go also scales its smallest heap, 4 MiB, by this
}

// economize keeps the process's memory near what it uses, until ctx ends.
func economize(ctx context.Context) {
	if os.Getenv("GOGC") == "" {
		paceCollector(ctx)
	}
	var atTick, atReturn uint64
	for clock.AwaitBeat(ctx, quietPeriod) {
		allocated := readMetric("/gc/heap/allocs:bytes")
		if allocated-atTick < quietBytes && allocated-atReturn > worthReturning {
			runtime.GC() // it takes two collections to empty a sync.Pool
			debug.FreeOSMemory()
			atReturn = allocated
		}
		atTick = allocated
	}
}

// paceCollector runs again after each collection, as a heap can grow many times
// over within a tick.
func paceCollector(ctx context.Context) {
	if ctx.Err() == nil {
		debug.SetGCPercent(gcPercent(readMetric("/gc/heap/live:bytes"), readMetric("/gc/scan/total:bytes")))
		runtime.AddCleanup(new(*byte), paceCollector, ctx)
	}
}

func readMetric(name string) uint64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
