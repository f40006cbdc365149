package dfsio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"sync"

	"github.com/sluice/sluice/bench/internal/trial"
)

const maxRequest = 16 << 20

// Random describes positioned reads. No piece is read twice.
type Random struct {
	// Request is the size of a piece.
	Request int64

	// Reads is how many pieces are read. Zero means all.
	Reads int
}

func (o Random) validate() error {
	if o != (Random{}) && (o.Request < 1 || o.Request > maxRequest || o.Reads < 0) {
		return errors.New("random reads take a request of 1 byte to 16 MiB")
	}
	return nil
}

// Time opens the files, and then times and checks the reads of so many clients.
func (o Random) Time(ctx context.Context, set Set, clients int, open func(name string) (io.ReaderAt, error)) (*Phase, error) {
	pieces := int(set.Size/o.Request) * set.Files
	reads := cmp.Or(o.Reads, pieces)
	if pieces == 0 || reads > pieces {
		return nil, fmt.Errorf("the files have only %d pieces of %d bytes; ask for fewer or smaller ones, or write more", pieces, o.Request)
	}
	files, readers := make([]trial.File, set.Files), make([]io.ReaderAt, set.Files)
	for i := range files {
		var err error
		files[i] = set.file(i)
		if readers[i], err = open(files[i].Name); err != nil {
			return nil, err
		}
	}
	buffers := sync.Pool{New: func() any { return new(make([]byte, o.Request)) }}
	cost, err := trial.Time(ctx, clients, reads, func(_ context.Context, i int) error {
		buffer := buffers.Get().(*[]byte)
		defer buffers.Put(buffer)
		piece := shuffled(i, pieces)
		file, offset := piece%set.Files, int64(piece/set.Files)*o.Request
		if n, err := readers[file].ReadAt(*buffer, offset); n < len(*buffer) {
			return fmt.Errorf("read %s at byte %d: %w", files[file].Name, offset, err)
		}
		return files[file].Check(*buffer, offset)
	})
	return newPhase(cost, reads, o.Request), err
}

// shuffled returns the ith of the numbers below n, in an order that needs no memory.
// Each step permutes the numbers of n's width, and is repeated until one is in range.
func shuffled(i, n int) int {
	width := bits.Len(uint(n))
	for x := uint64(i); ; {
		for range 3 {
			x = (x*0x9e3779b97f4a7c15 + 1) & (1<<width - 1)
			x ^= x >> (width/2 + 1)
		}
		if x < uint64(n) {
			return int(x)
		}
	}
}
