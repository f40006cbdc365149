package trial

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"sync"

	"github.com/sluice/sluice/blockstore"
)

// Every file repeats the same random bytes, from a start of its own. Writing
// generates nothing, and checking is a comparison with the processor's cache.
// The period is a prime, so a sector, packet or block that is out of place or
// from another file does not match.
const (
	period = 262139
	stride = 4099 // between the starts of files
	piece  = 128 << 10
)

var pattern = sync.OnceValue(func() []byte {
	b := make([]byte, period+piece)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b[:period])
	copy(b[period:], b)
	return b
})

// A File is a file whose bytes follow from its number.
type File struct {
	Name   string
	Number int
	Size   int64
}

// at returns the bytes at an offset: n of them, or a piece if that is less.
func (f File) at(offset, n int64) []byte {
	return pattern()[(int64(f.Number)*stride+offset)%period:][:min(n, piece)]
}

// Write creates the file in a directory that exists, and makes it durable.
func (f File) Write(ctx context.Context, client *blockstore.Client, options blockstore.CreateOptions) error {
	options.NeedParent = true // or a call in flight could bring back a removed directory
	w, err := client.Create(ctx, f.Name, options)
	if err != nil {
		return err
	}
	defer w.Abort()
	for offset := int64(0); offset < f.Size; offset += piece {
		if _, err := w.Write(f.at(offset, f.Size-offset)); err != nil {
			return err
		}
	}
	return w.Close()
}

// Verify reads the file and compares every byte.
func (f File) Verify(ctx context.Context, client *blockstore.Client) error {
	r, err := client.Open(ctx, f.Name)
	if err != nil {
		return err
	}
	defer r.Close() //nolint:errcheck // it was only read
	c := checker{file: f}
	if _, err := r.WriteTo(&c); err != nil {
		return err
	}
	if c.offset != f.Size {
		return fmt.Errorf("%s has %d bytes, but %d were written", f.Name, c.offset, f.Size)
	}
	return nil
}

// Check compares p with the bytes that belong at an offset.
func (f File) Check(p []byte, offset int64) error {
	_, err := (&checker{f, offset}).Write(p)
	return err
}

type checker struct {
	file   File
	offset int64
}

func (c *checker) Write(p []byte) (int, error) {
	for done := 0; done < len(p); {
		want := c.file.at(c.offset, int64(len(p)-done))
		if got := p[done:][:len(want)]; !bytes.Equal(got, want) {
			i := 0
			for got[i] == want[i] {
				i++
			}
			return done, fmt.Errorf("%s differs at byte %d from what was written", c.file.Name, c.offset+int64(i))
		}
		done += len(want)
		c.offset += int64(len(want))
	}
	return len(p), nil
}
