package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/bench/internal/trial"
	"github.com/sluice/sluice/net/hadoop"
	"github.com/sluice/sluice/net/hadoop/hadooppb"
)

const (
	// quietTime is how long the writer is watched while nothing else happens.
	quietTime = 3 * time.Second

	// margin is watched on both sides of an event. Before a snapshot's directory
	// appears the namespace is frozen, and after it is whole old files are removed.
	margin = 500 * time.Millisecond
)

// longestLog is how many entries come just short of making a snapshot due, which
// takes one for every 8 files, and at least 250,000.
func longestLog(files int) int { return max(files/8, 250_000) - 20_000 }

// touch changes a file at random, which has a snapshot copy as many pages as can be.
func touch(ctx context.Context, client *hadoop.Client, files int) error {
	request := &hadooppb.SetTimesRequest{Path: new(name(rand.N(files))), Modified: new(time.Now().UnixMilli()), Accessed: new(int64(-1))}
	return client.Call(ctx, "setTimes", request, new(hadooppb.Empty))
}

// A call is one of the steady writer's.
type call struct{ start, end time.Time }

// watch has one client make a change after another until an event is over, and
// prints the longest that it waited. The event returns when it began.
func (c *cluster) watch(ctx context.Context, title string, files int, event func(context.Context) (time.Time, error)) error {
	client := c.client()
	defer client.Close() //nolint:errcheck // it never fails
	var began, ended time.Time
	var peak int64
	over := make(chan struct{})
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		defer close(over)
		if err := c.forgetPeak(); err != nil {
			return err
		}
		time.Sleep(margin)
		if began, err = event(ctx); err == nil {
			ended = time.Now()
			time.Sleep(margin)
			_, peak, err = c.memory()
		}
		return err
	})
	var calls []call
	group.Go(func() error {
		for {
			start := time.Now()
			if err := touch(ctx, client, files); err != nil {
				return err
			}
			calls = append(calls, call{start, time.Now()})
			select {
			case <-over:
				return nil
			default:
			}
		}
	})
	if err := group.Wait(); err != nil {
		return err
	}
	var longest time.Duration
	c.unsaved = 0
	for _, call := range calls {
		if call.end.After(began) {
			c.unsaved++
		}
		if call.end.After(began.Add(-margin)) {
			longest = max(longest, call.end.Sub(call.start))
		}
	}
	_, err := fmt.Printf("%s\twall_s=%.3f rss_mib=%d peak_bytes_per_file=%d pause_ms=%.1f\n",
		title, ended.Sub(began).Seconds(), peak>>20, peak/int64(files), longest.Seconds()*1000)
	return err
}

// measurePauses watches a steady writer beside both kinds of snapshot, and alone.
func (c *cluster) measurePauses(ctx context.Context, files int) error {
	client := c.client()
	defer client.Close() //nolint:errcheck // it never fails
	if err := c.watch(ctx, "a writer during a snapshot", files, c.awaitSnapshot); err != nil {
		return err
	}
	_, err := trial.Time(ctx, threads, max(longestLog(files)-c.unsaved, 0), func(ctx context.Context, _ int) error { return touch(ctx, client, files) })
	if err != nil {
		return err
	}
	if err := c.watch(ctx, "a writer during the next, which trims the log", files, c.awaitSnapshot); err != nil {
		return err
	}
	err = c.watch(ctx, "a writer with no snapshot", files, func(ctx context.Context) (time.Time, error) {
		began := time.Now()
		time.Sleep(quietTime)
		return began, ctx.Err()
	})
	if err != nil {
		return err
	}
	return c.watch(ctx, "a writer during a snapshot of their directory", files, func(ctx context.Context) (time.Time, error) {
		began, request := time.Now(), &hadooppb.DirSnapshotRequest{Path: new(top)}
		if err := client.Call(ctx, "allowSnapshot", request, new(hadooppb.Empty)); err != nil {
			return began, err
		}
		return began, client.Call(ctx, "createSnapshot", request, new(hadooppb.CreatedSnapshotResponse))
	})
}

// awaitSnapshot returns when the NameNode has begun and finished one.
func (c *cluster) awaitSnapshot(ctx context.Context) (began time.Time, err error) {
	err = c.await(ctx, func() (bool, error) {
		drafts, err := filepath.Glob(filepath.Join(c.config.Dir, "snapshots", "*.tmp"))
		if len(drafts) > 0 && began.IsZero() {
			began = time.Now()
		}
		return len(drafts) == 0 && !began.IsZero(), err
	})
	return began, err
}
