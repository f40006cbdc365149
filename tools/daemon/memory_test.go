package daemon

import (
	"runtime"
	"runtime/debug"
	"testing"
	"time"
)

func TestHeadroom(t *testing.T) {
	const MiB = 1 << 20
	for _, tt := range []struct {
		name               string
		live, withPointers uint64
		percent            int
	}{
		{"before the first collection", 0, 0, 400},
		{"a small heap has a fixed allowance", 8 * MiB, 4 * MiB, 200},
		{"a large namespace has a small share", 1024 * MiB, 8 * MiB, 6},
		{"a heap of pointers has Go's default", 1024 * MiB, 1024 * MiB, 100},
	} {
		if got := gcPercent(tt.live, tt.withPointers); got != tt.percent {
			t.Errorf("%s: got %d%%, want %d%%", tt.name, got, tt.percent)
		}
	}
}

func TestMemoryFollowsABurst(t *testing.T) {
	t.Setenv("GOGC", "")
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	go economize(t.Context())
	await := func(what string, done func() bool) {
		t.Helper()
		for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(10 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("never saw " + what)
			}
		}
	}
	burst := make([]byte, 256<<20)
	await("less headroom", func() bool { return readMetric("/gc/gogc:percent") < 10 })
	runtime.KeepAlive(burst)
	burst = make([]byte, 4<<20)
	runtime.KeepAlive(burst)
	await("the memory returned", func() bool {
		return readMetric("/memory/classes/total:bytes")-readMetric("/memory/classes/heap/released:bytes") < 32<<20
	})
}
