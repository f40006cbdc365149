// Package slots lets a sort prepare each key once for its many comparisons.
package slots

// Slots hold keys in numbered places, and compare them there.
type Slots interface {
	// Load puts a key in a slot. The key stays unchanged while it is compared.
	Load(slot int, key []byte)
	Compare(a, b int) int
}

// OfBytes returns slots for keys that need no preparing.
func OfBytes(compare func(a, b []byte) int) Slots { return &ofBytes{compare: compare} }

type ofBytes struct {
	compare func(a, b []byte) int
	keys    [][]byte
}

func (s *ofBytes) Load(slot int, key []byte) {
	for slot >= len(s.keys) {
		s.keys = append(s.keys, nil)
	}
	s.keys[slot] = key
}

func (s *ofBytes) Compare(a, b int) int { return s.compare(s.keys[a], s.keys[b]) }
