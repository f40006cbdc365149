package namenode

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/raft"

	"github.com/sluice/sluice/blockstore/namespace"
)

// execute stamps an entry with the time, and returns when it is durable and
// applied. One that would fail or change nothing never reaches the log.
func (n *NameNode) execute(e *namespace.Entry) (namespace.Result, error) {
	if result, settled, err := n.precheck(e); settled {
		return result, err
	}
	return n.commit(e)
}

func (n *NameNode) precheck(e *namespace.Entry) (result namespace.Result, settled bool, err error) {
	e.Time = time.Now().UnixMilli()
	n.mu.RLock()
	defer n.mu.RUnlock()
	return n.state.Precheck(e)
}

// commit names the term in the entry, which is void if Raft logs it in another:
// the member may have lost and won again since the entry was decided on. A failure
// ends the term, and leaves it to the next to know whether the entry took effect.
func (n *NameNode) commit(e *namespace.Entry) (namespace.Result, error) {
	command, err := e.AppendBinary(binary.AppendUvarint(append(make([]byte, 0, 192), fenced), n.term))
	if err != nil {
		return namespace.Result{}, err
	}
	future, err := n.propose(command)
	if err == nil && errors.Is(future.Response().(*answer).err, errDeposed) {
		err = raft.ErrLeadershipLost
	}
	if err != nil {
		err = fmt.Errorf("%w: %w", errDeposed, err)
		n.halt(err)
		return namespace.Result{}, err
	}
	answer := future.Response().(*answer)
	return answer.Result, answer.err
}

// propose returns a future that is over.
func (n *NameNode) propose(command []byte) (raft.ApplyFuture, error) {
	if n.alone.Load() {
		return n.proposeInBatch(command)
	}
	future := n.raft.Apply(command, 0)
	return future, n.outcome(future)
}

// outcome waits no longer than the term lasts, if a majority has to be waited for.
func (n *NameNode) outcome(future raft.Future) error {
	if n.alone.Load() {
		return future.Error()
	}
	done := make(chan error, 1)
	go func() { done <- future.Error() }()
	select {
	case err := <-done:
		return err
	case <-n.halted.Done():
		return context.Cause(n.halted)
	}
}
