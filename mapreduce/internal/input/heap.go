package input

import (
	"io"
	"os"

	"github.com/klauspost/compress/zstd"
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
func HeapFor(files []File) Heap {
	const (
		perFile     = 250
		bzip2Tables = 4 << 20
		zstdBuffers = 3 << 20
		usualWindow = 8 << 20 // zstd's largest, unless it is told otherwise
	)
	heap := Heap{MaxWindow: usualWindow}
	for _, file := range files {
		heap.List += 2 * int64(perFile+len(file.Path))
		switch suffix(file.Path) {
		case ".bz2":
			heap.PerTask = max(heap.PerTask, 2*bzip2Tables)
		case ".zst":
			heap.MaxWindow = max(heap.MaxWindow, firstWindow(file.Path))
			heap.PerTask = max(heap.PerTask, 2*int64(heap.MaxWindow+zstdBuffers))
		}
	}
	return heap
}

// firstWindow returns the window of a file's first zstd frame, or zero. What is
// wrong with the file is reported when it is read.
func firstWindow(path string) int {
	const largest = 2 << 30 // that zstd makes
	file, err := os.Open(path)
	if err != nil {
		return 0
	}
	defer file.Close() //nolint:errcheck // it was only read
	start, _ := io.ReadAll(io.LimitReader(file, zstd.HeaderMaxSize))
	var header zstd.Header
	if header.Decode(start) != nil {
		return 0
	}
	if header.SingleSegment {
		return int(min(header.FrameContentSize, largest))
	}
	return int(min(header.WindowSize, largest))
}
