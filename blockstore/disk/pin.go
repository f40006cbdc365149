package disk

import "github.com/sluice/sluice/blockstore/block"

// A pin keeps a replica's units from being reused while calls read them.
type pin struct {
	calls    int
	released extents
}

// pin returns the replica's Writer and its durable record, either of which it
// may lack. They name no unit that is reused before unpin.
func (s *Store) pin(id block.ID) (*Writer, encoded, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.usable(); err != nil {
		return nil, "", err
	}
	p := s.pins[id]
	p.calls++
	s.pins[id] = p
	return s.writers[id], s.index[id], nil
}

func (s *Store) unpin(id block.ID) {
	s.mu.Lock()
	p := s.pins[id]
	for p.calls == 1 && len(p.released) > 0 {
		// The pin stays meanwhile, so that Close waits for this.
		s.pins[id] = pin{calls: 1}
		s.mu.Unlock()
		s.allocator.release(p.released)
		s.mu.Lock()
		p = s.pins[id]
	}
	if p.calls--; p.calls > 0 {
		s.pins[id] = p
	} else {
		delete(s.pins, id)
		s.settled.Broadcast()
	}
	s.mu.Unlock()
}

// release frees units that a replica has durably given up, once it is not pinned.
func (s *Store) release(id block.ID, list extents) {
	if len(list) == 0 {
		return
	}
	s.mu.Lock()
	p, pinned := s.pins[id]
	if pinned {
		p.released = append(p.released, list...)
		s.pins[id] = p
	}
	s.mu.Unlock()
	if !pinned {
		s.allocator.release(list)
	}
}
