package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"time"
)

// A step is one piece of work, which checks its own result.
type step func(context.Context, *rand.Rand) error

// An activity repeats a step, one at a time, beside all the others.
type activity struct {
	name      string
	perSecond float64
	step      step
	isJob     bool

	done, failed int
}

// mix has enough jobs to fill their history within twelve minutes.
func (t *trial) mix() []*activity {
	return []*activity{
		{name: "files written", perSecond: 1, step: t.onFile(t.write)},
		{name: "appends", perSecond: 1, step: t.onFile(t.extend)},
		{name: "files read", perSecond: 2, step: t.onFile(t.read)},
		{name: "reads at an offset", perSecond: 4, step: t.onFile(t.readAt)},
		{name: "renames", perSecond: 1, step: t.onFile(t.rename)},
		{name: "files deleted and written again", perSecond: 0.5, step: t.onFile(t.recreate)},
		{name: "trees made and deleted", perSecond: 1, step: t.tree},
		{name: "directory snapshots", perSecond: 0.2, step: t.onFile(t.snapshot)},
		{name: "readers abandoned, on new connections", perSecond: 0.5, step: t.onFile(t.abandonReader)},
		{name: "writers abandoned, on new connections", perSecond: 0.3, step: t.abandonWriter},
		{name: "WebHDFS writes", perSecond: 0.3, step: t.onFile(t.webWrite)},
		{name: "WebHDFS reads", perSecond: 0.5, step: t.onFile(t.webRead)},
		{name: "WebHDFS transfers cut", perSecond: 0.3, step: t.onFile(t.webCut)},
		{name: "pages of the UI", perSecond: 0.5, step: t.browse},
		{name: "pi jobs", perSecond: 1.2, step: t.pi, isJob: true},
		{name: "wordcount jobs", perSecond: 0.1, step: t.wordCount, isJob: true},
		{name: "streaming jobs", perSecond: 0.1, step: t.stream, isJob: true},
		{name: "jobs killed", perSecond: 0.1, step: t.killJob, isJob: true},
	}
}

// random returns one of the seed's streams.
func (t *trial) random(stream int) *rand.Rand {
	return rand.New(rand.NewPCG(t.seed, uint64(stream)))
}

// repeat catches up after a delay, so a run's work does not depend on the machine,
// if that is fast enough. It goes on after a failure, as a leak may be the cause.
func (a *activity) repeat(ctx context.Context, random *rand.Rand, pace float64, end time.Time) error {
	period := time.Duration(float64(time.Second) / a.perSecond / pace)
	for next := time.Now().Add(time.Duration(random.Int64N(int64(period)))); next.Before(end) && time.Now().Before(end); next = next.Add(period) {
		if err := sleep(ctx, time.Until(next)); err != nil {
			return err
		}
		limited, cancel := context.WithTimeout(ctx, patience)
		err := a.step(limited, random)
		cancel()
		if err == nil {
			a.done++
		} else if a.failed++; a.failed <= 10 && ctx.Err() == nil {
			fmt.Fprintf(os.Stderr, "%s %s: %v\n", time.Now().Format(time.TimeOnly), a.name, err)
		}
	}
	return nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}
