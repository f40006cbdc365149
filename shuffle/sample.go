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
	oneIn       uint64
	random      *rand.Rand
}

// NewSample returns an empty sample of at most about limit bytes.
func NewSample(limit int) *Sample {
	return &Sample{limit: limit, oneIn: 1, random: rand.New(rand.NewPCG(1, 1))}
}

func sampleCost(key []byte) int { return len(key) + 32 }

// Add offers a key to the sample.
func (s *Sample) Add(key []byte) {
	if s.random.Uint64N(s.oneIn) != 0 {
		return
	}
	s.keys = append(s.keys, bytes.Clone(key))
	if s.size += sampleCost(key); s.size > s.limit && len(s.keys) > 1 {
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
func (s *Sample) Cuts(partitions int, order Order) [][]byte {
	slices.SortFunc(s.keys, order.compare())
	partitions = min(partitions, len(s.keys))
	var cuts [][]byte
	for i := 1; i < partitions; i++ {
		cuts = append(cuts, s.keys[i*len(s.keys)/partitions])
	}
	return cuts
}
