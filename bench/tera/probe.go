package tera

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"time"

	"github.com/sluice/sluice/blockstore/direct"
)

// A Disk is the speed of large sequential requests, with nothing else to do.
type Disk struct {
	WriteBytesPerSecond float64 `json:"write_bytes_per_s"`
	ReadBytesPerSecond  float64 `json:"read_bytes_per_s"`

	// Direct is false if the file system refused O_DIRECT, in which case the
	// reads came from the page cache.
	Direct bool `json:"direct"`
}

// probeDisk writes about size bytes to a file in dir, and reads them back. It
// stops writing early on a slow disk.
func probeDisk(ctx context.Context, dir string, size int64) (Disk, error) {
	const bufferSize, patience = 16 << 20, 2 * time.Second
	memory, err := direct.NewRegion(bufferSize)
	if err != nil {
		return Disk{}, err
	}
	defer memory.Free()
	_, _ = rand.NewChaCha8([32]byte{}).Read(memory.Bytes()) // some disks compress
	file, err := direct.CreateUnnamed(dir)
	if err != nil {
		return Disk{}, err
	}
	defer file.Close() //nolint:errcheck // nothing in it is wanted

	var queue direct.Queue
	start := time.Now()
	if err := file.Allocate(0, size); err != nil {
		return Disk{}, err
	}
	w := direct.NewWriter(file, &queue, memory.Bytes())
	for err == nil && ctx.Err() == nil && (w.Len() == 0 || w.Len() < size && time.Since(start) < patience) {
		err = w.Repeat()
	}
	if err := errors.Join(w.Finish(), file.Sync(), context.Cause(ctx)); err != nil {
		return Disk{}, fmt.Errorf("measure the disk: %w", err)
	}
	disk := Disk{WriteBytesPerSecond: float64(w.Len()) / time.Since(start).Seconds(), Direct: file.Direct()}

	start = time.Now()
	r := direct.NewReader(file, direct.Range{End: w.Len()}, &queue, memory.Bytes())
	defer r.Drain()
	for err == nil {
		_, err = r.Next()
	}
	if !errors.Is(err, io.EOF) {
		return Disk{}, fmt.Errorf("measure the disk: %w", err)
	}
	disk.ReadBytesPerSecond = float64(w.Len()) / time.Since(start).Seconds()
	return disk, nil
}
