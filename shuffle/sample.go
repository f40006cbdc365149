package shuffle

import (
	"bytes"
	"math/rand/v2"
	"slices"
)

// A Sample is a uniform choice of keys that fits in a given memory.
type Sample struct {
	keys        [][]byte
	size, limit int
	partitions  int
	order       Order
	oneIn       uint64
	random      *rand.Rand
}

// These many keys for each partition make their sizes differ by a few percent.
const keysPerPartition = 1024

// In the order of bytes, the start of a key will do for a cut. Keys that share
// this much go to one partition.
const longestCut = 16 << 10

// NewSample returns an empty sample of at most about limit bytes, for dividing
// keys of the given order among partitions.
func NewSample(limit, partitions int, order Order) *Sample {
	return &Sample{limit: limit, partitions: partitions, order: order, oneIn: 1, random: rand.New(rand.NewPCG(1, 1))}
}

func sampleCost(key []byte) int { return len(key) + 32 }

// Add offers a key to the sample.
func (s *Sample) Add(key []byte) {
	if s.random.Uint64N(s.oneIn) != 0 {
		return
	}
	if s.order.Compare == nil && s.order.Group == nil {
		key = key[:min(len(key), longestCut)]
	}
	s.keys = append(s.keys, bytes.Clone(key))
	if s.size += sampleCost(key); s.size > s.limit && len(s.keys) > 1 || len(s.keys) > 2*keysPerPartition*s.partitions {
		s.oneIn *= 2
		s.keys = slices.DeleteFunc(s.keys, func(key []byte) bool {
			drop := s.random.Uint64N(2) == 0
			if drop {
				s.size -= sampleCost(key)
			}
			return drop
		})
	}
}

// Cuts returns the keys for [ByRange] that divide the sample evenly. If the
// sample is smaller than the number of partitions, the last ones get nothing.
func (s *Sample) Cuts() [][]byte {
	slices.SortFunc(s.keys, s.order.compare())
	partitions := min(s.partitions, len(s.keys))
	var cuts [][]byte
	for i := 1; i < partitions; i++ {
		cuts = append(cuts, s.keys[i*len(s.keys)/partitions])
	}
	return cuts
}
