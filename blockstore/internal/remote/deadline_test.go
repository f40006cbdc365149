package remote

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestADeadlineIsNeverEarlyAndSeldomMoved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var d Deadline
		var at time.Time
		moves := 0
		for _, timeout := range []time.Duration{16 * time.Second, time.Hour, 8 * time.Second} {
			for range 100 {
				d.Allow(timeout, func(to time.Time) error { at, moves = to, moves+1; return nil })
				if left := time.Until(at); left < timeout || left > timeout+time.Second {
					t.Fatalf("%v are left of %v", left, timeout)
				}
				time.Sleep(10 * time.Millisecond)
			}
		}
		if moves != 4 {
			t.Errorf("it was moved %d times", moves)
		}
	})
}
