package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/bench/peers/internal/rig"
	"github.com/sluice/sluice/blockstore"
)

// suspicions are what a NameNode logs when it believes that a daemon is lost.
var suspicions = []struct{ name, message string }{
	{"nodes declared dead", "a DataNode has left"},
	{"elections", "msg=leading"},
}

// saturate keeps every core spinning, while twice as many writers as there are
// nodes fill the disk that all daemons share. 2 GB stands for 30 s.
func (b *bench) saturate(ctx context.Context) error {
	length := min(30*time.Second, time.Duration(b.bytes)*15)
	event := fmt.Sprintf("Cores and disks saturated for %.0f s", length.Seconds())
	before, err := b.suspected()
	if err != nil {
		return err
	}
	if err := b.WithClient(ctx, func(client *blockstore.Client) error { return b.load(ctx, client, length) }); err != nil {
		return err
	}
	after, err := b.suspected()
	if err != nil {
		return err
	}
	for i, s := range suspicions {
		b.add(measure{event, s.name, "%.0f", "0"}, float64(after[i]-before[i]))
	}
	return b.proveCounted(ctx, after)
}

func (b *bench) load(ctx context.Context, client *blockstore.Client, length time.Duration) error {
	// The spinners get threads beside the writers', so that the kernel shares the cores.
	cores := runtime.GOMAXPROCS(0)
	runtime.GOMAXPROCS(3 * cores)
	defer runtime.GOMAXPROCS(cores)
	var group errgroup.Group
	end := time.Now().Add(length)
	repeat := func(work func() error) {
		group.Go(func() (err error) {
			for err == nil && ctx.Err() == nil && time.Now().Before(end) {
				err = work()
			}
			return err
		})
	}
	for range cores {
		repeat(func() error { return nil })
	}
	data := make([]byte, min(64<<20, b.bytes/100))
	for i := range 2 * nodes {
		// One replica costs the least CPU, and so loads the disk the most. Three load QUIC.
		name, options := fmt.Sprint("load-", i), blockstore.CreateOptions{Overwrite: true, Replication: 1 + i%2*(replication-1)}
		repeat(func() error {
			if err := client.WriteFile(ctx, name, data, options); err != nil {
				return err
			}
			_, err := client.ReadFile(ctx, name)
			return err
		})
	}
	return group.Wait()
}

func (b *bench) suspected() (counts []int, err error) {
	for _, s := range suspicions {
		n, err := b.Logged(s.message)
		if err != nil {
			return nil, err
		}
		counts = append(counts, n)
	}
	return counts, nil
}

// proveCounted causes real losses, since a message that had changed would pass for a good result.
func (b *bench) proveCounted(ctx context.Context, before []int) error {
	for i, victim := range []rig.Daemon{b.Status.DataNodes[0], b.Leader()} {
		if err := victim.Kill(); err != nil {
			return err
		}
		for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(50 * time.Millisecond) {
			n, err := b.Logged(suspicions[i].message)
			if err := errors.Join(err, ctx.Err()); err != nil {
				return err
			} else if n > before[i] {
				break
			} else if time.Now().After(deadline) {
				return fmt.Errorf("%s cannot be counted: after a kill, no NameNode logs %q", suspicions[i].name, suspicions[i].message)
			}
		}
	}
	return nil
}
