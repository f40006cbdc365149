// Corners times a NameNode, sluice's or HDFS's, on empty files in awkward places.
//
//	corners SHAPE FILES URI
//	corners SHAPE FILES DIR
//
// SHAPE is flat, deep, wide or crowd. With a local DIR in place of a cluster, it
// times only what no NameNode could do without: see limit.go. It prints a rate
// for each phase, for table.awk.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

// A shape is where the files lie, and who works on them.
type shape struct {
	depth, dirs          int
	threads, connections int
	phases               []string
}

var lifetime = []string{"create", "stat", "rename", "delete"}

var shapes = map[string]shape{
	"flat":  {depth: 1, dirs: 20, threads: 16, connections: 1, phases: lifetime}, // as in "sluice bench nnbench"
	"deep":  {depth: 300, dirs: 20, threads: 16, connections: 1, phases: lifetime},
	"wide":  {depth: 1, dirs: 1, threads: 16, connections: 1, phases: []string{"create", "list", "delete"}},
	"crowd": {depth: 1, dirs: 200, threads: 200, connections: 200, phases: lifetime},
}

// A contestant does one thing to each file.
type contestant interface {
	run(ctx context.Context, phase string) error
	finish(ctx context.Context) error
}

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "corners:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) != 3 {
		return errors.New("usage: corners flat|deep|wide|crowd FILES URI|DIR")
	}
	s, known := shapes[args[0]]
	files, err := strconv.Atoi(args[1])
	if !known || err != nil || files < 1 {
		return errors.New("SHAPE must be flat, deep, wide or crowd, and FILES a positive number")
	}
	var c contestant
	if strings.HasPrefix(args[2], "hdfs://") {
		c, err = newCluster(ctx, s, files, args[2])
	} else {
		c, err = newLimit(s, files, args[2])
	}
	if err != nil {
		return err
	}
	for _, phase := range s.phases {
		start := time.Now()
		if err := c.run(ctx, phase); err != nil {
			return fmt.Errorf("%s: %w", phase, err)
		}
		fmt.Printf("%s_per_s=%.0f ", phase, float64(files)/time.Since(start).Seconds())
	}
	return c.finish(ctx)
}
