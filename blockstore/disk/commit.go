package disk

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/sluice/sluice/blockstore/direct"
)

// maxCommits bounds the commits that wait, and those in one round.
const maxCommits = 256

// A write is whole units and their place on the device.
type write struct {
	offset int64
	bytes  []byte
}

func (w write) end() int64 { return w.offset + int64(len(w.bytes)) }

// A commit changes the records of replicas that its maker has to itself.
type commit struct {
	entries  []entry
	writes   []write // small ones, which are left to be merged with others'
	unsynced bool    // the records name units that have not been flushed
	done     chan error
}

// commit returns once c is durable, and the units it gave up are released.
func (s *Store) commit(c *commit) error {
	c.done = make(chan error, 1)
	s.commits <- c
	return <-c.done
}

// runCommits works in rounds that each end in one flush. That flush serves both
// the data of the commits that have just arrived and the records of those whose
// data the last round flushed.
func (s *Store) runCommits() {
	defer close(s.committed)
	var ready []*commit
	for {
		arrived := s.gather(len(ready) == 0)
		if len(arrived)+len(ready) == 0 {
			return
		}
		var next []*commit
		var writes []write
		for _, c := range arrived {
			if c.unsynced {
				next, writes = append(next, c), append(writes, c.writes...)
			} else {
				ready = append(ready, c)
			}
		}
		s.round(writes, ready)
		ready = next
	}
}

// gather returns the commits that are waiting. If it is to wait for one, it
// returns none only when the store closes.
func (s *Store) gather(wait bool) (arrived []*commit) {
	for len(arrived) < maxCommits && (len(s.commits) > 0 || wait && len(arrived) == 0) {
		c, open := <-s.commits
		if !open {
			break
		}
		arrived = append(arrived, c)
	}
	return arrived
}

func (s *Store) round(writes []write, ready []*commit) {
	s.journalMu.Lock()
	defer s.journalMu.Unlock()
	ready, changes := s.admit(ready)
	var writing sync.WaitGroup
	groups := neighbours(writes)
	for lane := range slices.Chunk(groups, len(groups)/direct.QueueDepth+1) {
		writing.Go(func() { s.writeGroups(lane) })
	}
	if len(changes) > 0 {
		s.attempt(func() error { return s.journal.write(s.index, changes) })
	}
	writing.Wait()
	s.attempt(s.device.Sync)
	err := s.Err()
	if err == nil {
		s.apply(changes)
	}
	for _, c := range ready {
		c.done <- err
	}
}

// attempt changes the device unless the store has failed, as it does on an error.
func (s *Store) attempt(change func() error) {
	if s.Err() == nil {
		if err := change(); err != nil {
			_ = s.Fail(err) // kept for Err
		}
	}
}

func (s *Store) writeAll(writes []write) {
	for _, w := range writes {
		s.attempt(func() error {
			_, err := s.device.WriteAt(w.bytes, w.offset)
			return err
		})
	}
}

// neighbours groups the writes that can be made as one.
func neighbours(writes []write) (groups [][]write) {
	slices.SortFunc(writes, func(a, b write) int { return cmp.Compare(a.offset, b.offset) })
	for len(writes) > 0 {
		n := 1
		for n < len(writes) && writes[n].offset == writes[n-1].end() && writes[n].end()-writes[0].offset <= direct.MaxLoan {
			n++
		}
		groups, writes = append(groups, writes[:n]), writes[n:]
	}
	return groups
}

// writeGroups joins each group, since a copy costs less than a request.
func (s *Store) writeGroups(groups [][]write) {
	for _, group := range groups {
		if len(group) == 1 {
			s.writeAll(group)
			continue
		}
		bounce := direct.Borrow(int(group[len(group)-1].end() - group[0].offset))
		joined := write{group[0].offset, bounce.Bytes[:0]}
		for _, w := range group {
			joined.bytes = append(joined.bytes, w.bytes...)
		}
		s.writeAll([]write{joined})
		bounce.Return()
	}
}

var errCrowded = fmt.Errorf("%w: its log has no room for more replicas", ErrFull)

// admit answers the commits that the log has no room for, and returns the others.
func (s *Store) admit(commits []*commit) (admitted []*commit, changes []entry) {
	for _, c := range commits {
		var growth int64
		for _, e := range c.entries {
			growth += e.record.weight() - s.index[e.id].weight()
		}
		if s.journal.admit(growth) {
			admitted, changes = append(admitted, c), append(changes, c.entries...)
		} else {
			c.done <- errCrowded
		}
	}
	s.crowded.Store(s.journal.crowded())
	return admitted, changes
}

// apply publishes durable changes.
func (s *Store) apply(changes []entry) {
	for _, e := range changes {
		var unused extents
		if old := s.index[e.id]; old != "" {
			before, after := old.record(), e.record.record()
			unused = before.footprint().minus(after.footprint())
		}
		s.mu.Lock()
		s.index.apply(e)
		s.mu.Unlock()
		s.release(e.id, unused)
	}
}
