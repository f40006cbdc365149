// Package clock waits for time to pass.
//
// Waking an idle process costs more than most periodic chores do, so chores wait
// for a beat: the next multiple of their period, counted from the start of the
// process. Those of one process then share a wake-up, and those of different
// processes stay apart.
package clock

import (
	"context"
	"time"
)

var start = time.Now()

// Sleep waits for d, or until ctx ends. It returns false if ctx has ended.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// AwaitBeat is [Sleep] until the next beat, which is at most a period away.
func AwaitBeat(ctx context.Context, period time.Duration) bool {
	return Sleep(ctx, untilBeat(time.Since(start), period))
}

// Beat returns a channel that receives once, at the next beat.
func Beat(period time.Duration) <-chan time.Time {
	return time.After(untilBeat(time.Since(start), period))
}

// untilBeat allows for a negative age, which a test's clock gives.
func untilBeat(age, period time.Duration) time.Duration {
	return period - (age%period+period)%period
}
