package codec

import "unsafe"

// Only keys of up to this size are held decoded, which bounds the heap that a
// sort or a merge takes.
const maxHeld = 512

// Slots compare encoded keys by a function of their values, and decode a key
// when it is loaded instead of for each comparison.
type Slots[T any] struct {
	codec   *Codec[T]
	compare func(a, b T) int
	values  []T
	large   [][]byte // for each slot, a key that is not in values, or nil
}

// NewSlots returns empty slots.
func NewSlots[T any](compare func(a, b T) int) *Slots[T] {
	codec := New[T]()
	codec.strings.size = 2 * maxHeld // each slot may keep a slab of its own alive
	return &Slots[T]{codec: codec, compare: compare}
}

// Load puts a key in a slot.
func (s *Slots[T]) Load(slot int, key []byte) {
	var zero T
	for slot >= len(s.large) {
		if s.large = append(s.large, nil); unsafe.Sizeof(zero) <= maxHeld {
			s.values = append(s.values, zero)
		}
	}
	if s.large[slot] = key; len(key) <= maxHeld && slot < len(s.values) {
		s.values[slot], s.large[slot] = s.codec.Decode(key), nil
	}
}

// Compare compares the keys in two slots.
func (s *Slots[T]) Compare(a, b int) int {
	if s.large[a] == nil && s.large[b] == nil {
		return s.compare(s.values[a], s.values[b])
	}
	return s.compare(s.value(a), s.value(b))
}

func (s *Slots[T]) value(slot int) T {
	if key := s.large[slot]; key != nil {
		return s.codec.Decode(key)
	}
	return s.values[slot]
}
