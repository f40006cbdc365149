package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/sluice/sluice/bench/peers/internal/rig"
	"github.com/sluice/sluice/blockstore"
)

const (
	repairAfter = 3 * time.Second
	repairRate  = 50_000_000 // the default

	// Small blocks make the progress of repair smooth enough to time.
	repairBlock = 4 << 20
)

func (b *bench) loseNodes(ctx context.Context) error {
	if err := b.Configure(ctx, fmt.Sprintf("repair_after = '%v'\nrepair_rate = '%d'\n", repairAfter, repairRate)); err != nil {
		return err
	}
	for round := range b.runs {
		if err := b.WithClient(ctx, func(client *blockstore.Client) error {
			return b.loseNode(ctx, client, b.Status.DataNodes[round%nodes])
		}); err != nil {
			return err
		}
		if err := b.Start(ctx); err != nil {
			return err
		}
	}
	return nil
}

// loseNode reads at random through the loss of a node and the repair of its blocks.
func (b *bench) loseNode(ctx context.Context, client *blockstore.Client, victim rig.Daemon) error {
	const name, event = "repaired", "Node killed"
	size := b.bytes / 2 &^ (repairBlock - 1)
	w, err := client.Create(ctx, name, blockstore.CreateOptions{BlockSize: repairBlock})
	if err != nil {
		return err
	}
	for piece := make([]byte, repairBlock); err == nil && w.Size() < size; {
		_, err = w.Write(piece)
	}
	if err := w.Close(); err != nil {
		return err
	}
	file, err := client.Open(ctx, name)
	if err != nil {
		return err
	}

	var first, all time.Duration
	var lost int
	piece := make([]byte, 4096)
	d, err := during(ctx, func() (err error) {
		lost, first, all, err = timeRepair(ctx, client, name, victim)
		return err
	}, func() error {
		_, err := file.ReadAt(piece, rand.Int64N(size-int64(len(piece))))
		return err
	})
	if err != nil {
		return err
	}
	b.addDisturbance(event, "reader's longest pause", "none to speak of", d)
	b.add(measure{event, "first block repaired after", "%.1f s", fmt.Sprintf("`repair_after`, here %v", repairAfter)}, first.Seconds())
	rate := float64(lost*repairBlock) / (all - repairAfter).Seconds()
	b.add(measure{event, "rate of repair", "%.0f MB/s", ""}, rate/1e6)
	b.add(measure{event, "the same, of three nodes' `repair_rate`", "%.0f%%", "80% or more"}, 100*rate/((nodes-1)*repairRate))
	return errors.Join(file.Close(), client.Remove(ctx, name))
}

// timeRepair kills a node, and returns how many of a file's blocks it had, and how
// long it takes until the first and all of them have their replicas on other nodes.
func timeRepair(ctx context.Context, client *blockstore.Client, name string, victim rig.Daemon) (lost int, first, all time.Duration, err error) {
	lacking := func() (n int, err error) {
		blocks, err := client.Blocks(ctx, name)
		for _, b := range blocks {
			if len(slices.DeleteFunc(b.Nodes, func(n blockstore.Node) bool { return n.Address == victim.Address })) < replication {
				n++
			}
		}
		return n, err
	}
	if lost, err = lacking(); err != nil {
		return 0, 0, 0, err
	}
	killed, err := time.Now(), victim.Kill()
	for left := lost; left > 0 && err == nil; {
		time.Sleep(25 * time.Millisecond)
		if left, err = lacking(); left < lost && first == 0 {
			first = time.Since(killed)
		}
	}
	return lost, first, time.Since(killed), err
}
