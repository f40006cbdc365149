// Healing measures how a local cluster of three NameNodes and four DataNodes gets
// over the loss of a daemon, and whether a busy one suspects a loss wrongly.
//
//	healing SLUICE DIR BYTES RUNS
//
// The clusters are made in DIR/healing.cluster, and removed. BYTES is TeraSort's
// input, and scales the rest. It prints a Markdown table.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/sluice/sluice/bench/peers/internal/rig"
)

const (
	nodes       = 4
	replication = 3

	// patience ends a scenario that hangs.
	patience = 10 * time.Minute
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "healing:", err)
		os.Exit(1)
	}
}

// A bench is one run of the program.
type bench struct {
	*rig.Cluster
	table
	bytes int64
	runs  int
}

func run(ctx context.Context, args []string) error {
	if len(args) != 4 {
		return errors.New("usage: healing SLUICE DIR BYTES RUNS")
	}
	bytes, err1 := strconv.ParseInt(args[2], 10, 64)
	runs, err2 := strconv.Atoi(args[3])
	if errors.Join(err1, err2) != nil || bytes < 10e6 || runs < 1 {
		return errors.New("BYTES must be a whole number from 10000000, and RUNS one from 1")
	}
	cluster := &rig.Cluster{Program: args[0], Home: filepath.Join(args[1], "healing.cluster"), Flags: fmt.Sprintf("--namenodes 3 --nodes %d --memory 1GiB", nodes)}
	b := &bench{Cluster: cluster, bytes: bytes, runs: runs}
	for _, scenario := range []func(context.Context) error{b.killLeaders, b.breakPipelines, b.loseNodes, b.disturbSorts, b.saturate} {
		if err := b.Within(ctx, patience, scenario); err != nil {
			return err
		}
	}
	_, err := fmt.Print(b.markdown("Healing, on three NameNodes and four DataNodes"))
	return err
}
