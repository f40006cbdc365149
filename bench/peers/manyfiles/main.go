// Manyfiles measures the memory, the pauses and the restart of a NameNode with millions of files.
//
//	manyfiles SLUICE DIR FILES RESTARTS
//
// DIR holds a new local cluster of three nodes that is stopped, and is of no use
// afterwards. The NameNode is the real daemon. It starts from a snapshot with most
// of the files, and the rest go through create, addBlock and complete, which leaves
// its log almost as long as that gets. The three DataNodes are stand-ins, which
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
	restart := func(name string, signal syscall.Signal) error {
		c.stop(signal)
		return measure(name, func() error { return c.start(ctx) })
	}
	built := max(files-longestLog(files)/entriesPerFile, 0)
	c.stop(syscall.SIGTERM)
	if err := c.build(built); err != nil {
		return err
	}
	if err := c.start(ctx); err != nil {
		return err
	}
	if err := measure(fmt.Sprint("creating the last ", files-built), func() error { return c.fill(ctx, built, files) }); err != nil {
		return err
	}
	for range restarts {
		if err := restart("restart after kill -9, with the longest log", syscall.SIGKILL); err != nil {
			return err
		}
	}
	if err := c.measurePauses(ctx, files); err != nil {
		return err
	}
	if err := restart("restart soon after a snapshot", syscall.SIGTERM); err != nil {
		return err
	}
	resident, _, err := c.memory()
	if err != nil {
		return err
	}
	return touchMemory(int(resident))
}

// touchMemory times what a restart cannot do without.
func touchMemory(size int) error {
	start := time.Now()
	memory, err := syscall.Mmap(-1, 0, size, syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON|syscall.MAP_POPULATE)
	if err != nil {
		return err
	}
	_, err = fmt.Printf("limit of a restart: as much fresh memory\twall_s=%.3f\n", time.Since(start).Seconds())
	return errors.Join(err, syscall.Munmap(memory))
}
