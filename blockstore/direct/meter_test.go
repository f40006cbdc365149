package direct

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestMeter(t *testing.T) {
	type spell struct {
		load
		lasts time.Duration
	}
	const ms = time.Millisecond
	for _, tt := range []struct {
		name      string
		cycle     []spell // repeated 100 times, on two cores
		idle      time.Duration
		diskBound bool
	}{
		{"every task waits for the disk", []spell{{load{4, 4, 4}, 10 * ms}}, 2 * time.Second, true},
		{"spare tasks keep the cores busy", []spell{{load{4, 2, 2}, 10 * ms}}, 0, false},
		{"a core that has no task is not waiting", []spell{{load{1, 0, 1}, 10 * ms}}, 0, false},
		{"disk and cores take equal turns", []spell{{load{2, 2, 2}, 5 * ms}, {load{2, 0, 0}, 5 * ms}}, time.Second, false},
		{"the disk's turns are much longer", []spell{{load{2, 2, 2}, 9 * ms}, {load{2, 0, 0}, ms}}, 1800 * ms, true},
	} {
		t.Run(tt.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var meter Meter
				meter.SetCores(2)
				for range 100 {
					for _, s := range tt.cycle {
						meter.change(s.load)
						time.Sleep(s.lasts)
						meter.change(load{-s.tasks, -s.waiting, -s.requests})
					}
				}
				if idle, bound := meter.Idle(), meter.DiskBound(); idle != tt.idle || bound != tt.diskBound {
					t.Fatalf("Idle, DiskBound = %v, %v; want %v, %v", idle, bound, tt.idle, tt.diskBound)
				}
			})
		})
	}
}
