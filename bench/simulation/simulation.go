package main

import (
	"cmp"
	"container/heap"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"time"
)

const (
	latency = time.Millisecond

	// The daemons' defaults: for how long a node may be silent before it gets no more
	// containers, before its sessions end, and then before its blocks are copied.
	doubt, silence, repairAfter = 2 * time.Second, 10 * time.Second, time.Minute

	giveUp = 6 * time.Hour
)

type config struct {
	nodes, racks  int
	bytesPerNode  int64
	masterRate    float64 // of its link, in bytes a second; zero means that of any node
	replication   int     // of the output
	lossAt        float64 // from 0 to 1
	stragglerOdds int     // one attempt in so many is slow
	seed          uint64
	log           io.Writer // gets a line for each simulated minute
}

// A simulation is a cluster with one job, and a clock that jumps from event to event.
type simulation struct {
	result
	random *rand.Rand
	now    time.Duration
	events events
	serial int
	err    error

	machines []*machine
	nameNode *nameNode
	manager  *manager
	master   *master
}

// simulate runs until the job has ended and its blocks are repaired, and checks both.
func simulate(c config) (result, error) {
	if c.racks < 3 || c.nodes < 2*c.racks || c.bytesPerNode < 1e8 || c.replication < 1 || c.replication > 3 || !(c.lossAt > 0 && c.lossAt < 1) {
		return result{}, errors.New("choose 3 racks or more, each of 2 nodes or more with 100 MB or more, 1 to 3 replicas, and a loss between 0 and 1")
	}
	c.masterRate = cmp.Or(c.masterRate, linkRate)
	s := &simulation{result: result{config: c}, random: rand.New(rand.NewPCG(c.seed, 0)), machines: newMachines(c.nodes, c.racks)}
	s.nameNode = newNameNode(s)
	s.manager = newManager(s)
	if err := s.submit(); err != nil {
		return result{}, err
	}
	s.every(time.Minute, func() bool {
		_, _ = fmt.Fprintf(c.log, "%d nodes, simulated %v, real %v: %d maps and %d reducers have committed, and %d blocks lack a replica\n", c.nodes, s.now,
			time.Since(began).Round(time.Second), s.master.finished[mapping], s.master.finished[reducing], s.nameNode.blocks.Health().UnderReplicated)
		return !s.ended()
	})
	for s.err == nil && len(s.events) > 0 {
		next := heap.Pop(&s.events).(event)
		if s.now = next.at; s.now > giveUp {
			s.fail("after %v the job or the repair has not ended", giveUp)
		}
		next.do()
	}
	if s.err == nil {
		s.master.audit()
		s.nameNode.audit()
	}
	return s.result, s.err
}

func (s *simulation) ended() bool { return s.jobTime > 0 && s.repairTime > 0 }

func (s *simulation) fail(format string, args ...any) {
	s.err = cmp.Or(s.err, fmt.Errorf(format, args...))
}

// loseRack cuts the power to the last rack. The daemons learn of it only by its silence.
func (s *simulation) loseRack() {
	s.lostAt, s.masterMemory = s.now, masterHeap()
	for _, m := range s.machines {
		if m.dead = m.rack.doomed; m.dead {
			s.after(doubt, func() { m.offered.Suspended = true })
			s.after(silence, func() { s.manager.lose(m) })
			s.after(silence, func() { s.nameNode.lose(m) })
		}
	}
}

func (s *simulation) after(delay time.Duration, do func()) {
	s.serial++
	heap.Push(&s.events, event{s.now + delay, s.serial, do})
}

// every repeats do for as long as it returns true.
func (s *simulation) every(interval time.Duration, do func() bool) {
	s.after(interval, func() {
		if do() {
			s.every(interval, do)
		}
	})
}

type event struct {
	at     time.Duration
	serial int
	do     func()
}

// events is a heap, of which the earliest comes first.
type events []event

func (e events) Len() int      { return len(e) }
func (e events) Swap(a, b int) { e[a], e[b] = e[b], e[a] }
func (e events) Less(a, b int) bool {
	return e[a].at < e[b].at || e[a].at == e[b].at && e[a].serial < e[b].serial
}
func (e *events) Push(x any) { *e = append(*e, x.(event)) }
func (e *events) Pop() any {
	last := (*e)[len(*e)-1]
	*e = (*e)[:len(*e)-1]
	return last
}
