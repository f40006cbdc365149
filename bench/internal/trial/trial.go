// Package trial has what the benchmarks of a file system share: a directory to
// work in, data that costs nothing to make, and a stopwatch.
package trial

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/blockstore"
)

// tidyTimeout bounds the calls that an interruption does not cancel.
const tidyTimeout = time.Minute

// MakeDir creates dir, which must be new, and its missing parents.
func MakeDir(ctx context.Context, client *blockstore.Client, dir string) error {
	if err := client.MkdirAll(ctx, path.Dir(dir), 0o755); err != nil {
		if errors.Is(err, fs.ErrPermission) {
			err = fmt.Errorf("%w; choose a directory that %s may write to", err, client.User())
		}
		return err
	}
	// An interrupted call would leave in doubt whether there is a directory to remove.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyTimeout)
	defer cancel()
	return client.Mkdir(ctx, dir, 0o755)
}

// RemoveDir removes dir with all that is in it, even if ctx has ended.
func RemoveDir(ctx context.Context, client *blockstore.Client, dir string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyTimeout)
	defer cancel()
	if err := client.RemoveAll(ctx, dir); err != nil {
		return fmt.Errorf("the benchmark's files are left behind: %w", err)
	}
	return nil
}

// A Cost is the time that a phase took.
type Cost struct {
	Seconds    float64 `json:"seconds"`
	CPUSeconds float64 `json:"cpu_seconds"` // of this process, and so not of the servers
}

// Time calls do for each number below n, on the given number of goroutines. The
// first error stops them all.
func Time(ctx context.Context, threads, n int, do func(ctx context.Context, i int) error) (Cost, error) {
	start, cpu := time.Now(), cpuTime()
	group, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	for range min(threads, n) {
		group.Go(func() error {
			for i := int(next.Add(1) - 1); i < n; i = int(next.Add(1) - 1) {
				if err := do(ctx, i); err != nil {
					return err
				}
			}
			return nil
		})
	}
	err := group.Wait()
	return Cost{time.Since(start).Seconds(), (cpuTime() - cpu).Seconds()}, err
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // cannot fail with these arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
