package dfs

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/blockstore/direct"
)

const (
	streamsPerFile = 4
	streamBuffer   = 2 << 20

	// A stream fetches a block at a time, or a part of one that is long enough to
	// be worth a request.
	shortestPiece, longestPiece = 8 << 20, 64 << 20
)

// download fills a local file from several blocks at once. It goes past the page
// cache where it can, since the bytes must reach the disk before it is done anyway.
func (t *transfer) download(to *localFile, from *blockstore.File, blockSize int64) error {
	size := from.Size()
	if err := unix.Fallocate(int(to.Fd()), 0, 0, direct.RoundUp(size)); errors.Is(err, unix.ENOSPC) {
		return &fs.PathError{Op: "allocate", Path: to.Name(), Err: err}
	}
	_, _ = unix.FcntlInt(to.Fd(), unix.F_SETFL, unix.O_DIRECT) // aligned writes suit the page cache too

	pieceSize := direct.RoundUp(min(max(blockSize, shortestPiece), longestPiece))
	var taken atomic.Int64
	streams, ctx := errgroup.WithContext(t.ctx)
	for range min(streamsPerFile, (size+pieceSize-1)/pieceSize) {
		streams.Go(func() error {
			memory, err := direct.NewRegion(streamBuffer)
			if err != nil {
				return err
			}
			defer memory.Free()
			for {
				start := taken.Add(pieceSize) - pieceSize
				if start >= size {
					return nil
				}
				if err := t.downloadPiece(ctx, to, from, start, min(start+pieceSize, size), memory.Bytes()); err != nil {
					return err
				}
			}
		})
	}
	if err := streams.Wait(); err != nil {
		return err
	}
	return to.Truncate(size) // the last write was padded
}

func (t *transfer) downloadPiece(ctx context.Context, to *localFile, from *blockstore.File, start, end int64, buffer []byte) error {
	section := from.Section(start, end-start)
	defer section.Close() //nolint:errcheck // it was only read
	r := meteredReader{ctx, section, &t.progress.bytes}
	for start < end {
		n, err := io.ReadFull(r, buffer[:min(streamBuffer, end-start)])
		if err != nil {
			return err
		}
		if _, err := to.WriteAt(buffer[:direct.RoundUp(n)], start); err != nil {
			return err
		}
		start += int64(n)
	}
	return nil
}
