package daemon

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/netip"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/blockstore/datanode"
	"github.com/sluice/sluice/mapreduce"
	"github.com/sluice/sluice/scheduler/budget"
	"github.com/sluice/sluice/scheduler/host"
	"github.com/sluice/sluice/scheduler/node"
)

// A service runs until its context ends.
type service func(context.Context) error

func idle(ctx context.Context) error {
	<-ctx.Done()
	return nil
}

func (c *DataNodeConfig) workDir(configFile string) string {
	return cmp.Or(c.WorkDir, strings.TrimSuffix(configFile, ".toml")+".work")
}

// openNodeManager returns the NodeManager of a DataNode that was made with options.
func openNodeManager(configFile string, c *DataNodeConfig, d *datanode.DataNode, options datanode.Options) (service, error) {
	shuffle, err := Port{Key: "shuffle_listen", Address: cmp.Or(c.ShuffleListen.AddrPort, netip.AddrPortFrom(c.Listen.Addr(), 0))}.Bind()
	if err != nil {
		return nil, err
	}
	manager, err := host.NodeManager(d, node.Options{
		Dir: c.workDir(configFile), SharedDir: c.SharedDir,
		Gate: options.Gate, IP: options.IP, Rack: c.Rack,
		Memory:     cmp.Or(int64(c.Memory), max(MachineMemory()/2, int64(MinMemory))),
		Millicores: int64(1000 * cmp.Or(c.Cores, budget.OfferedCores(float64(runtime.GOMAXPROCS(0)), len(c.Disks)))),
		Logger:     options.Logger, RunWorker: mapreduce.RunWorker,
	})
	if err != nil {
		shuffle.Close()
		return nil, err
	}
	return func(ctx context.Context) error {
		// Blocks must be served on a full file system, so that files can be deleted,
		// and from a configuration that lies where the daemon may not write.
		err := manager.Run(ctx, shuffle.tcp)
		full := errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
		closed := errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS)
		if full || closed && c.WorkDir == "" {
			options.Logger.Error("this node will run no jobs; make room or set work_dir, and restart it", "error", err)
			return idle(ctx)
		}
		return err
	}, nil
}

// runAbove runs two services until ctx ends or either fails. The lower one is
// not stopped until the upper one has been.
func runAbove(ctx context.Context, upper, lower service) error {
	group, running := errgroup.WithContext(ctx)
	needed, release := context.WithCancel(context.WithoutCancel(ctx))
	group.Go(func() error { return lower(needed) })
	group.Go(func() error {
		defer release()
		return upper(running)
	})
	return group.Wait()
}
