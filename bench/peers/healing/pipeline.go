package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/prometheus/procfs"

	"github.com/sluice/sluice/bench/peers/internal/rig"
	"github.com/sluice/sluice/blockstore"
)

// breakPipelines restarts the cluster for each, so that it is the only one there has been.
func (b *bench) breakPipelines(ctx context.Context) error {
	for range b.runs {
		for position, member := range []string{"head", "middle", "tail"} {
			if err := b.WithClient(ctx, func(client *blockstore.Client) error {
				d, err := b.breakPipeline(ctx, client, position)
				b.add(measure{"Pipeline's " + member + " killed", "writer's longest pause", "%.3f s", "under 1 s"}, d.longest.Seconds())
				return errors.Join(err, client.Remove(ctx, "stream"))
			}); err != nil {
				return err
			}
			if err := errors.Join(b.Start(ctx), b.Restart(ctx)); err != nil {
				return err
			}
		}
	}
	return nil
}

// breakPipeline kills a member when half a block has been written, all of which
// the spare node needs. The writer flushes each piece, so no buffer hides a pause.
func (b *bench) breakPipeline(ctx context.Context, client *blockstore.Client, position int) (d disturbance, err error) {
	w, err := client.Create(ctx, "stream", blockstore.CreateOptions{})
	if err != nil {
		return d, err
	}
	defer w.Abort()
	half := make([]byte, min(64<<20, b.bytes/10))
	write := func(p []byte) error {
		_, err := w.Write(p)
		return errors.Join(err, w.Flush())
	}
	if err := write(half); err != nil {
		return d, err
	}
	members, err := b.pipeline()
	if err != nil {
		return d, err
	}
	ctx, fail := context.WithCancel(ctx)
	defer fail()
	d, err = during(ctx, members[position].Kill, func() error {
		err := write(half[:16<<10])
		if err != nil {
			fail() // a writer's error is final
		}
		return err
	})
	return d, errors.Join(err, w.Close())
}

// pipeline returns the members in order, which the NameNode tells only the writer.
// Each but the tail has a UDP socket that is connected to the next.
func (b *bench) pipeline() ([]rig.Daemon, error) {
	next := map[rig.Daemon]rig.Daemon{}
	for _, from := range b.Status.DataNodes {
		process, err := procfs.NewProc(from.PID)
		if err != nil {
			return nil, err
		}
		system, err1 := procfs.NewDefaultFS()
		sockets, err2 := system.NetUDP()
		files, err3 := process.FileDescriptorTargets()
		if err := errors.Join(err1, err2, err3); err != nil {
			return nil, err
		}
		for _, socket := range sockets {
			for _, to := range b.Status.DataNodes {
				if strings.HasSuffix(to.Address, fmt.Sprint(":", socket.RemPort)) && slices.Contains(files, fmt.Sprintf("socket:[%d]", socket.Inode)) {
					next[from] = to
				}
			}
		}
	}
	for head, middle := range next {
		if tail, ok := next[middle]; ok && len(next) == replication-1 {
			return []rig.Daemon{head, middle, tail}, nil
		}
	}
	return nil, fmt.Errorf("the DataNodes' connections are not one pipeline: %v", next)
}
