package dfs

import (
	"io"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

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
	file := direct.Bypass(to.File)
	if err := file.Allocate(0, direct.RoundUp(size)); err != nil {
		return err
	}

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
				n := min(pieceSize, size-start)
				piece := from.Section(start, n)
				_, err := writePadded(file, start, n, meteredReader{ctx, piece, &t.progress.bytes}, memory.Bytes())
				if _ = piece.Close(); err != nil { // it was only read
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

// writePadded writes n bytes of r at an aligned offset, and fills up their last sector.
func writePadded(to *direct.File, offset, n int64, r io.Reader, buffer []byte) (moved int64, err error) {
	for moved < n {
		got, err := io.ReadFull(r, buffer[:min(int64(len(buffer)), n-moved)])
		if err == nil {
			_, err = to.WriteAt(buffer[:direct.RoundUp(got)], offset+moved)
		}
		if err != nil {
			return moved, err
		}
		moved += int64(got)
	}
	return moved, nil
}

// readPieceFrom writes up to n bytes of r at an offset, past the page cache if they are
// many and the file is cut into aligned blocks. Only its last piece may end inside one.
func (f *localFile) readPieceFrom(r io.Reader, offset, n, blockSize int64) (int64, error) {
	if n < largeFile || blockSize%direct.Align != 0 {
		return io.Copy(io.NewOffsetWriter(f, offset), r)
	}
	file := direct.Bypass(f.File)
	if err := file.Allocate(offset, n); err != nil {
		return 0, err
	}
	memory, err := direct.NewRegion(streamBuffer)
	if err != nil {
		return 0, err
	}
	defer memory.Free()
	moved, err := writePadded(file, offset, n, r, memory.Bytes())
	switch {
	case err == io.EOF, err == io.ErrUnexpectedEOF: //nolint:errorlint // as io.ReadFull gives them
		return moved, nil
	case err == nil && n%direct.Align != 0:
		err = f.Truncate(offset + n)
	}
	return moved, err
}
