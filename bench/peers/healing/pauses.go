package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/sluice/sluice/blockstore"
)

// margin is how long a client works before an event, and at least how long after it.
const margin = 500 * time.Millisecond

// A disturbance is what a client noticed of an event.
type disturbance struct {
	longest time.Duration // between two calls that succeeded
	errors  int
}

// during repeats a call from before an event until after it.
func during(ctx context.Context, event, call func() error) (d disturbance, err error) {
	over := make(chan error, 1)
	go func() {
		time.Sleep(margin)
		err := event()
		time.Sleep(margin)
		over <- err
	}()
	for last := time.Now(); ctx.Err() == nil; time.Sleep(time.Millisecond) {
		final := len(over) > 0
		if err := call(); err != nil {
			if d.errors++; d.errors == 1 {
				fmt.Fprintln(os.Stderr, err)
			}
			continue
		}
		d.longest, last = max(d.longest, time.Since(last)), time.Now()
		if final {
			break
		}
	}
	return d, errors.Join(<-over, ctx.Err())
}

func (t *table) addDisturbance(event, name, target string, d disturbance) {
	t.add(measure{event, name, "%.3f s", target}, d.longest.Seconds())
	t.add(measure{event, "errors", "%.0f", "0"}, float64(d.errors))
}

// killLeaders writes small files, each of which needs the NameNode and three DataNodes.
func (b *bench) killLeaders(ctx context.Context) error {
	data := make([]byte, 4096)
	for range b.runs {
		if err := b.WithClient(ctx, func(client *blockstore.Client) error {
			d, err := during(ctx, b.Leader().Kill, func() error {
				return client.WriteFile(ctx, "small", data, blockstore.CreateOptions{Overwrite: true})
			})
			b.addDisturbance("Leading NameNode killed", "longest gap between files written", "under 2 s", d)
			return err
		}); err != nil {
			return err
		}
		if err := b.Start(ctx); err != nil {
			return err
		}
	}
	return nil
}
