package input

import (
	"context"

	"github.com/sluice/sluice/blockstore/decompress"
)

// Heap is what reading some files takes of the Go heap, which no arena holds.
// It counts twice what is live, since garbage may grow to as much.
type Heap struct {
	List    int64 // for the files' names and pieces
	PerTask int64 // for a decompressor

	// MaxWindow is the most history that PerTask allows a decompressor.
	MaxWindow int
}

// HeapFor estimates the heap that reading files takes.
func HeapFor(ctx context.Context, files []File) Heap {
	const (
		perFile     = 350
		perBlock    = 1500 // its token and the nodes that hold it
		bzip2Tables = 4 << 20
		zstdBuffers = 3 << 20
	)
	heap := Heap{MaxWindow: decompress.UsualWindow}
	for _, file := range files {
		heap.List += 2 * int64(perFile+len(file.Path.Name))
		if file.BlockSize > 0 {
			heap.List += 2 * perBlock * (1 + file.Size/file.BlockSize)
		}
		switch file.format() {
		case decompress.Bzip2:
			heap.PerTask = max(heap.PerTask, 2*bzip2Tables)
		case decompress.Zstd:
			heap.MaxWindow = max(heap.MaxWindow, firstWindow(ctx, file))
			heap.PerTask = max(heap.PerTask, 2*int64(heap.MaxWindow+zstdBuffers))
		}
	}
	return heap
}

// firstWindow returns the window of a file's first zstd frame, or zero. What is
// wrong with the file is reported when it is read.
func firstWindow(ctx context.Context, file File) int {
	opened, err := file.open(ctx)
	if err != nil {
		return 0
	}
	defer opened.Close() //nolint:errcheck // it was only read
	header := make([]byte, decompress.HeaderSize)
	n, _ := opened.ReadAt(header, 0) // a local file gives up on O_DIRECT to serve this
	return decompress.Window(header[:n])
}
