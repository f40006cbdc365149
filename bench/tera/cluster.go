package tera

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/blockstore/vfs"
	"github.com/sluice/sluice/mapreduce"
)

// A Cluster is the speed at which this process streams a few files at once to
// and from a cluster, with nothing else to do.
type Cluster struct {
	URI                string      `json:"uri"`
	Writes             []WriteRate `json:"writes"` // for each replication that a phase uses
	ReadBytesPerSecond float64     `json:"read_bytes_per_s"`

	copies int64 // of the data set, once the input and the output are stored
}

// A WriteRate counts each byte once, however many replicas it has.
type WriteRate struct {
	Replication    int     `json:"replication"`
	BytesPerSecond float64 `json:"bytes_per_s"`
}

// seconds returns how long a job's input and output would take by themselves.
func (c *Cluster) seconds(s mapreduce.Summary) float64 {
	seconds := float64(s.InputBytes) / c.ReadBytesPerSecond
	for _, write := range c.Writes {
		if write.Replication == s.Replication {
			seconds += float64(s.OutputBytes) / write.BytesPerSecond
		}
	}
	return seconds
}

// probeCluster writes about size bytes in work as TeraGen and as TeraSort will,
// and reads them back. replication is that of the options.
func probeCluster(ctx context.Context, work vfs.Path, size int64, replication int) (_ *Cluster, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("measure the cluster: %w", err)
		}
	}()
	memory, err := noise()
	if err != nil {
		return nil, err
	}
	defer memory.Free()
	probe := clusterProbe{work.FS.(vfs.Cluster), work.Join("probe"), memory.Bytes()}
	defaults, err := probe.Client.Defaults(ctx)
	if err != nil {
		return nil, err
	}
	c := &Cluster{URI: probe.URI()}
	replications := slices.Compact([]int{cmp.Or(replication, defaults.Replication), cmp.Or(replication, sortReplication)})
	for _, replication := range replications {
		rate, stored, err := probe.write(ctx, size, replication)
		if err != nil {
			return nil, err
		}
		c.Writes = append(c.Writes, WriteRate{replication, rate})
		c.copies += stored * 2 / int64(len(replications))
		if c.ReadBytesPerSecond == 0 {
			if c.ReadBytesPerSecond, err = probe.read(ctx); err != nil {
				return nil, err
			}
		}
		if err := probe.RemoveAll(ctx, probe.dir.Name); err != nil {
			return nil, err
		}
	}
	return c, nil
}

type clusterProbe struct {
	vfs.Cluster
	dir    vfs.Path
	memory []byte
}

const probeStreams = 4

func (p clusterProbe) file(stream int) string { return p.dir.Join(strconv.Itoa(stream)).Name }

// write also returns how many replicas were stored, which on a small cluster is
// fewer than were asked for.
func (p clusterProbe) write(ctx context.Context, size int64, replication int) (rate float64, stored int64, err error) {
	if err := p.MkdirAll(ctx, p.dir.Name); err != nil {
		return 0, 0, err
	}
	if rate, err = p.measure(func(name string, queue *direct.Queue, buffer []byte) error {
		file, err := p.CreateOutput(ctx, name, vfs.OutputOptions{Label: name, Buffer: buffer, Queue: queue, Replication: replication})
		if err != nil {
			return err
		}
		defer file.Close()
		fill(ctx, file.Writer, size/probeStreams)
		return file.Commit()
	}); err != nil {
		return 0, 0, err
	}
	blocks, err := p.Client.Blocks(ctx, p.file(0))
	for _, block := range blocks {
		stored = max(stored, int64(len(block.Nodes)))
	}
	return rate, max(stored, 1), err
}

func (p clusterProbe) read(ctx context.Context) (float64, error) {
	return p.measure(func(name string, queue *direct.Queue, buffer []byte) error {
		info, err := p.Stat(ctx, name)
		if err != nil {
			return err
		}
		file, err := p.OpenInput(ctx, name, info.Blocks)
		if err != nil {
			return err
		}
		defer file.Close() //nolint:errcheck // it was only read
		chunks, stop := file.Scan(direct.Range{End: info.Size}, queue, buffer)
		defer stop()
		return skim(chunks)
	})
}

// measure runs the streams at once, and returns their bytes a second together.
func (p clusterProbe) measure(stream func(name string, queue *direct.Queue, buffer []byte) error) (float64, error) {
	var queue direct.Queue
	var group errgroup.Group
	start, share := time.Now(), len(p.memory)/probeStreams
	for i := range probeStreams {
		group.Go(func() error { return stream(p.file(i), &queue, p.memory[i*share:][:share]) })
	}
	err := group.Wait()
	read, written := queue.Traffic()
	return float64(read+written) / time.Since(start).Seconds(), err
}
