package main

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/blockstore/disk"
	"github.com/sluice/sluice/net/hadoop/checksum"
)

const (
	writers   = 4
	readDepth = 4
	piece     = 1 << 20

	// settling outlasts the store's delay in giving deleted space back.
	settling = 600 * time.Millisecond
)

// An image is a store on a real file. Every piece of a replica is the same part of noise.
type image struct {
	*disk.Store
	device  *traced
	noise   []byte
	buffers *direct.Region

	mu       sync.Mutex
	random   *rand.Rand
	lastID   block.ID
	replicas []block.Replica // those that are whole
	promised int64           // their bytes, and those of the ones being written
}

func newImage(path string, size int64) (_ *image, err error) {
	m := &image{device: new(traced), noise: make([]byte, 2*piece), random: rand.New(rand.NewPCG(1, 1))}
	_, _ = rand.NewChaCha8([32]byte{}).Read(m.noise)
	if m.buffers, err = direct.NewRegion(readDepth * piece); err != nil {
		return nil, err
	}
	if err := disk.Format(path, disk.FormatOptions{Size: direct.RoundDown(size)}); err != nil {
		return nil, err
	}
	if m.device.Device, err = direct.OpenDevice(path); err != nil {
		return nil, err
	}
	m.Store, err = disk.Open(m.device, disk.Options{})
	return m, err
}

func (m *image) remove() error {
	m.buffers.Free()
	return errors.Join(m.Close(), os.Remove(m.Name()))
}

// churn writes some times the capacity, and deletes at random to make room.
func (m *image) churn(times float64) error {
	left := int64(times * float64(m.Usage().Capacity))
	var group errgroup.Group
	group.SetLimit(writers)
	for left > 0 {
		next, victims := m.plan()
		left -= next.Length
		group.Go(func() error {
			err := errors.Join(m.Delete(victims...), m.write(next))
			m.mu.Lock()
			defer m.mu.Unlock()
			m.replicas = append(m.replicas, next)
			return err
		})
	}
	return group.Wait()
}

// plan chooses a replica to write. Nine in ten have from 1 kB to 1 MB, and the
// others up to the largest, spread evenly over the powers of two.
func (m *image) plan() (next block.Replica, victims []block.Replica) {
	m.mu.Lock()
	defer m.mu.Unlock()
	capacity := float64(m.Usage().Capacity)
	least, most := 1e3, 1e6
	if m.random.IntN(10) == 0 {
		least, most = most, capacity/largestShare
	}
	m.lastID++
	next = block.Replica{ID: m.lastID, Generation: 1, Length: int64(least * math.Pow(most/least, m.random.Float64()))}
	for m.promised += next.Length; float64(m.promised) > fullness*capacity; {
		i, last := m.random.IntN(len(m.replicas)), len(m.replicas)-1
		victims, m.promised = append(victims, m.replicas[i]), m.promised-m.replicas[i].Length
		m.replicas[i], m.replicas = m.replicas[last], m.replicas[:last]
	}
	return next, victims
}

// write does not tell the store the length beforehand, as a pipeline cannot.
func (m *image) write(r block.Replica) error {
	w, err := m.Create(r.ID, r.Generation, checksum.CRC32C)
	if err != nil {
		return err
	}
	for err == nil && w.Len() < r.Length {
		err = w.Append(m.pieceOf(r, w.Len()), nil)
	}
	return errors.Join(err, w.Finalize())
}

// pieceOf returns what a replica holds from a multiple of piece.
func (m *image) pieceOf(r block.Replica, offset int64) []byte {
	return m.noise[(int64(r.ID)*4099+offset/piece)%piece:][:min(piece, r.Length-offset)]
}

// read checks a replica's checksums and bytes, and returns in how many extents they lie.
func (m *image) read(r block.Replica) (extents int, err error) {
	reader, err := m.NewReader(r.ID)
	if err != nil {
		return 0, err
	}
	m.device.takeExtents()
	var group errgroup.Group
	for i := range int64(readDepth) {
		group.Go(func() error {
			for offset := i * piece; offset < r.Length; offset += readDepth * piece {
				want := m.pieceOf(r, offset)
				got := m.buffers.Bytes()[i*piece:][:len(want)]
				if _, err := reader.ReadVerified(got, offset); err != nil {
					return err
				} else if !bytes.Equal(got, want) {
					return fmt.Errorf("replica %v has wrong bytes after offset %d", r.ID, offset)
				}
			}
			return nil
		})
	}
	err = group.Wait()
	return m.device.takeExtents(), err
}

// A probe is a replica's speed of writing and of reading, in MB/s, and its extents.
type probe [3]float64

func (m *image) probe(length int64) (probe, error) {
	time.Sleep(settling)
	m.lastID++
	r := block.Replica{ID: m.lastID, Generation: 1, Length: length}
	start := time.Now()
	if err := m.write(r); err != nil {
		return probe{}, err
	}
	written := time.Now()
	extents, err := m.read(r)
	mb := float64(length) / 1e6
	p := probe{mb / written.Sub(start).Seconds(), mb / time.Since(written).Seconds(), float64(extents)}
	return p, errors.Join(err, m.Delete(r))
}

// verify reads every replica, and describes them.
func (m *image) verify() (string, error) {
	var extents int
	for _, r := range m.replicas {
		n, err := m.read(r)
		if err != nil {
			return "", err
		}
		extents += n
	}
	return fmt.Sprintf("The aged disk ended with %d replicas in %d extents, of %.2f MB on average.",
		len(m.replicas), extents, float64(m.promised)/1e6/float64(extents)), nil
}
