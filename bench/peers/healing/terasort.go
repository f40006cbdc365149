package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// disturbSorts takes turns at an undisturbed sort, and one that loses a node when
// half of the former's time has passed. The node may or may not hold the master.
func (b *bench) disturbSorts(ctx context.Context) error {
	var input struct{ Checksum string }
	output, err := b.Sluice(ctx, "teragen %d in --replication 2 --json", b.bytes/100)
	if err != nil {
		return err
	} else if err := json.Unmarshal(output, &input); err != nil {
		return err
	}
	event := fmt.Sprintf("TeraSort of %.2g GB", float64(b.bytes)/1e9)
	for round := range b.runs {
		calm, err := b.sort(ctx, input.Checksum, func() error { return nil })
		if err != nil {
			return err
		}
		disturbed, err := b.sort(ctx, input.Checksum, func() error {
			time.Sleep(calm / 2)
			return b.Status.DataNodes[round%nodes].Kill()
		})
		if err != nil {
			return err
		}
		b.add(measure{event, "undisturbed", "%.2f s", ""}, calm.Seconds())
		b.add(measure{event, "one node killed halfway", "%.2f s", ""}, disturbed.Seconds())
		b.add(measure{event, "their ratio", "%.2f", "at most 1.6"}, disturbed.Seconds()/calm.Seconds())
		if err := b.Start(ctx); err != nil {
			return err
		}
	}
	return nil
}

// sort times a job, validates its output before any node is back, and removes it.
func (b *bench) sort(ctx context.Context, checksum string, meanwhile func() error) (time.Duration, error) {
	time.Sleep(3 * time.Second) // the disks are still giving back the last run's space
	done, start := make(chan error), time.Now()
	go func() { done <- meanwhile() }()
	_, err := b.Sluice(ctx, "terasort in out")
	took := time.Since(start)
	if err := errors.Join(err, <-done); err != nil {
		return 0, err
	}
	if _, err := b.Sluice(ctx, "teravalidate out --checksum %s", checksum); err != nil {
		return 0, err
	}
	_, err = b.Sluice(ctx, "dfs -rm -r -skipTrash out")
	return took, err
}
