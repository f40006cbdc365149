package namenode

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/raft"
)

const (
	// A batch waits for those whom the last one has answered, if there were at least
	// leastCrowd at work, until it has fullBatch commands or lingerTime is up.
	leastCrowd, fullBatch = 4, 32
	lingerTime            = time.Millisecond
)

// A batcher has the clients of a lone voter share flushes. Left to itself, Raft
// flushes as soon as one command has come, so clients that each wait for their
// answers split into three or more groups, and wait for each other's flushes.
type batcher struct {
	mu       sync.Mutex
	next     *batch // nil while no command waits
	expected int    // how many commands next is to wait for
	running  bool
	complete signal
}

type batch struct {
	commands [][]byte
	futures  []raft.ApplyFuture
	errs     []error
	done     chan struct{}
}

func (b *batch) size() int {
	if b == nil {
		return 0
	}
	return len(b.commands)
}

// proposeInBatch is [NameNode.propose] for a lone voter.
func (n *NameNode) proposeInBatch(command []byte) (raft.ApplyFuture, error) {
	q := &n.batcher
	q.mu.Lock()
	if q.next == nil {
		q.next = &batch{commands: make([][]byte, 0, q.expected), done: make(chan struct{})}
	}
	b, i := q.next, q.next.size()
	if b.commands = append(b.commands, command); b.size() == q.expected {
		q.complete.raise()
	}
	if !q.running {
		q.running = true
		go n.commitBatches()
	}
	q.mu.Unlock()
	<-b.done
	return b.futures[i], b.errs[i]
}

// commitBatches returns when no command waits.
func (n *NameNode) commitBatches() {
	q := &n.batcher
	for b := q.take(); b != nil; b = q.take() {
		b.futures, b.errs = make([]raft.ApplyFuture, b.size()), make([]error, b.size())
		for i, command := range b.commands {
			b.futures[i] = n.raft.Apply(command, 0)
		}
		for i, future := range b.futures {
			b.errs[i] = n.outcome(future)
		}
		lingers := q.expect(b.size())
		close(b.done)
		if lingers {
			awaitFor(context.Background(), q.complete, lingerTime)
		}
	}
}

func (q *batcher) take() (b *batch) {
	q.mu.Lock()
	defer q.mu.Unlock()
	b, q.next, q.expected, q.running = q.next, nil, 0, q.next != nil
	return b
}

// expect reports whether the next batch is to wait for some who are about to be answered.
func (q *batcher) expect(answered int) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	crowd := answered + q.next.size()
	if crowd < leastCrowd {
		return false
	}
	q.expected, q.complete = min(crowd, fullBatch), newSignal()
	return q.next.size() < q.expected
}
