// Manyfiles measures the memory and the restart of a NameNode with millions of files.
//
//	manyfiles SLUICE DIR FILES RESTARTS
//
// DIR holds a new local cluster of three nodes that is stopped, and is of no use
// afterwards. The NameNode is the real daemon, and each file goes through
// create, addBlock and complete. Only the three DataNodes are stand-ins, which
// report every block and store none. The output is for table.awk.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"
)

// settling is how long the NameNode idles before its memory is read.
const settling = 3 * time.Second

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "manyfiles:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) != 4 {
		return errors.New("usage: manyfiles SLUICE DIR FILES RESTARTS")
	}
	files, err1 := strconv.Atoi(args[2])
	restarts, err2 := strconv.Atoi(args[3])
	if errors.Join(err1, err2) != nil || files < 1 {
		return errors.New("FILES and RESTARTS must be whole numbers")
	}
	c, err := newCluster(args[0], args[1])
	if err != nil {
		return err
	}
	defer c.stop(syscall.SIGTERM)
	if err := c.start(ctx); err != nil {
		return err
	}
	measure := func(name string, do func() error) error {
		start := time.Now()
		if err := do(); err != nil {
			return err
		}
		seconds := time.Since(start).Seconds()
		if err := c.verify(ctx, files); err != nil {
			return err
		}
		time.Sleep(settling)
		resident, peak, err := c.memory()
		if err == nil {
			_, err = fmt.Printf("%s\twall_s=%.3f rss_mib=%d namenode_mib=%d bytes_per_file=%d\n", name, seconds, peak>>20, resident>>20, resident/int64(files))
		}
		return err
	}
	if err := measure("creating them", func() error { return c.fill(ctx, files) }); err != nil {
		return err
	}
	// The kills come first, while the log is as the creating left it.
	for _, how := range []struct {
		name   string
		signal syscall.Signal
	}{{"restart after kill -9", syscall.SIGKILL}, {"restart after a stop", syscall.SIGTERM}} {
		for range restarts {
			c.stop(how.signal)
			if err := measure(how.name, func() error { return c.start(ctx) }); err != nil {
				return err
			}
		}
	}
	return nil
}
