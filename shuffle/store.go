package shuffle

import (
	"context"
	"sync"
)

// A Spec describes one shuffle.
type Spec struct {
	Partitions int `json:"partitions"`

	// Bytes forecasts the size of all records, and Exact promises that there
	// are no fewer. They steer compression and the check of scratch space.
	Bytes int64 `json:"bytes"`
	Exact bool  `json:"exact"`
}

// A Store holds a node's committed runs of one shuffle. It is a [Fetcher] once
// its collectors are closed: until then they may replace runs by merging them.
type Store struct {
	node *Node
	spec Spec
	runs runSet

	mu        sync.Mutex
	committed map[int]bool // by task
	collected int64
}

// NewStore returns an empty store.
func (n *Node) NewStore(spec Spec) *Store {
	return &Store{node: n, spec: spec, committed: map[int]bool{}}
}

// expect notes a new run, and returns what is still to be kept, that run included.
func (s *Store) expect(rawSize int64) forecast {
	s.mu.Lock()
	defer s.mu.Unlock()
	coming := forecast{max(0, s.spec.Bytes-s.collected), s.spec.Exact}
	s.collected += rawSize
	return coming
}

// claim reports whether the caller is the first to commit a task's output.
func (s *Store) claim(task int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	first := !s.committed[task]
	s.committed[task] = true
	return first
}

// Fetch implements [Fetcher]. The segments are valid until Close.
func (s *Store) Fetch(_ context.Context, partition int) ([]Segment, error) {
	var segments []Segment
	for _, r := range s.runs.list() {
		if segment, ok := r.segment(partition); ok {
			segments = append(segments, segment)
		}
	}
	return segments, nil
}

// Discard frees the scratch space of a partition that will not be fetched
// again, so that a job's output can take its place on the disk.
func (s *Store) Discard(partition int) {
	for _, r := range s.runs.list() {
		r.discard(partition)
	}
}

// Close frees the runs. No collector or merger may be using the store.
func (s *Store) Close() { release(s.runs.takeAll()) }
