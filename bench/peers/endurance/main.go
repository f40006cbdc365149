// Endurance keeps a local cluster of three NameNodes and three DataNodes under a
// steady mix of work, and checks that nothing in it grows.
//
//	endurance [-for 30m] [-pace 1] [-seed 1] [-csv FILE] [-address IP] SLUICE DIR
//
// The cluster is made in DIR/endurance.cluster, and removed. It prints Markdown
// tables, and exits with 1 if something grew, a call failed or a byte was wrong.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/bench/peers/internal/rig"
	"github.com/sluice/sluice/blockstore"
)

// patience ends a call that hangs.
const patience = 2 * time.Minute

// A trial is one run of the program.
type trial struct {
	rig.Cluster
	length time.Duration
	pace   float64
	seed   uint64
	csv    string

	client *blockstore.Client // lasts for the whole run
	token  string
	files
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "endurance:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	t := new(trial)
	flag.DurationVar(&t.length, "for", 30*time.Minute, "how long the load lasts")
	flag.Float64Var(&t.pace, "pace", 1, "multiplies the rate of all work")
	flag.Uint64Var(&t.seed, "seed", 1, "chooses the files, sizes and offsets")
	flag.StringVar(&t.csv, "csv", os.DevNull, "write each sample to this `file`")
	address := flag.String("address", "127.0.0.1", "where the daemons listen")
	flag.Parse()
	if flag.NArg() != 2 || t.length < 10*time.Second || !(t.pace >= 0.01 && t.pace <= 1000) {
		return errors.New("usage: endurance [FLAGS] SLUICE DIR, for 10s or more and at a pace from 0.01 to 1000; -h lists the flags")
	}
	t.Program, t.Home = flag.Arg(0), filepath.Join(flag.Arg(1), "endurance.cluster")
	t.Flags = "--namenodes 3 --nodes 3 --memory 1GiB --disk-size 1GiB --address " + *address
	return t.Within(ctx, t.length+3*patience, func(ctx context.Context) error {
		return t.WithClient(ctx, func(client *blockstore.Client) error {
			t.client = client
			return t.endure(ctx)
		})
	})
}

func (t *trial) endure(ctx context.Context) error {
	token, err := t.Run(ctx, "token", "issue", t.client.User(), "--lifetime", (t.length + time.Hour).String())
	if err != nil {
		return err
	}
	t.token = strings.TrimSpace(string(token))
	if err := errors.Join(t.makeFiles(ctx), t.makeJobInput(ctx)); err != nil {
		return err
	}

	mix, end := t.mix(), time.Now().Add(t.length)
	group, loaded := errgroup.WithContext(ctx)
	for i, a := range mix {
		group.Go(func() error { return a.repeat(loaded, t.random(i+1), t.pace, end) })
	}
	var samples []sample
	group.Go(func() (err error) {
		samples, err = t.watch(loaded, end)
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}

	r := &report{trial: t, samples: samples}
	r.growth()
	r.stores(mix)
	r.work(mix)
	r.faults = append(r.faults, t.empty(ctx))
	fmt.Print(r.text.String())
	return errors.Join(r.faults...)
}

// empty removes every file, and waits for the disks to hold nothing.
func (t *trial) empty(ctx context.Context) error {
	for len(t.snapshots) > 0 {
		if err := t.dropSnapshot(ctx); err != nil {
			return err
		}
	}
	if err := t.client.RemoveAll(ctx, t.client.HomeDir()); err != nil {
		return err
	}
	for deadline := time.Now().Add(patience); ; time.Sleep(time.Second) {
		space, err := t.client.Space(ctx)
		if err != nil || space.Used == 0 {
			return err
		} else if time.Now().After(deadline) {
			return fmt.Errorf("the disks still hold %d bytes, %v after every file was removed", space.Used, patience)
		}
	}
}
