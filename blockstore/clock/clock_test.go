package clock

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestChoresShareABeatWheneverTheyBegin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		beat := <-Beat(time.Second)
		for _, late := range []time.Duration{0, time.Nanosecond, 999 * time.Millisecond} {
			time.Sleep(late)
			if beat = beat.Add(time.Second); !AwaitBeat(t.Context(), time.Second) || !time.Now().Equal(beat) {
				t.Fatalf("a chore that began %v late woke at %v, want %v", late, time.Now(), beat)
			}
		}
	})
}

func TestSleepEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if Sleep(ctx, time.Hour) || Sleep(ctx, 0) {
		t.Fatal("Sleep = true after its context ended")
	}
}
