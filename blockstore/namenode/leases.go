package namenode

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/sluice/sluice/blockstore/namespace"
	"github.com/sluice/sluice/net/hadoop"
	"github.com/sluice/sluice/net/hadoop/hadooppb"
)

// leases holds when each writer was last heard from. Who holds which files is
// in the namespace; this is not logged, and starts anew with the NameNode.
type leases struct {
	mu      sync.Mutex
	renewed map[string]time.Time
}

func (l *leases) renew(holder string) {
	if len(holder) > namespace.MaxLabelBytes {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.renewed[holder] = time.Now()
}

// idle returns how long a holder has been silent, counting from now if it is new.
func (l *leases) idle(holder string) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	renewed, ok := l.renewed[holder]
	if !ok {
		l.renewed[holder] = time.Now()
		return 0
	}
	return time.Since(renewed)
}

func (l *leases) keepOnly(holds func(holder string) bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.renewed, func(holder string, _ time.Time) bool { return !holds(holder) })
}

func (n *NameNode) renewLease(_ context.Context, _ *hadoop.Call, r *hadooppb.RenewLeaseRequest) (*hadooppb.Empty, error) {
	n.mu.RLock()
	defer n.mu.RUnlock()
	if n.state.HasLease(r.GetClient()) {
		n.leases.renew(r.GetClient())
	}
	return empty, nil
}

// expireLeases takes the files of writers that are past the hard limit.
func (n *NameNode) expireLeases() {
	var expired []namespace.OpenFile
	n.mu.RLock()
	n.leases.keepOnly(n.state.HasLease)
	for holder := range n.state.Holders() {
		if holder == "" || n.leases.idle(holder) < n.options.Timeouts.HardLease {
			continue
		}
		for file := range n.state.FilesOf(holder) {
			if len(expired) < maxRecoveries {
				expired = append(expired, file)
			}
		}
	}
	n.mu.RUnlock()
	for _, file := range expired {
		n.log.Info("a lease has expired", "holder", file.Holder, "file", file.ID)
		begin := &namespace.BeginRecovery{File: namespace.FileRef{ID: file.ID}, ExpiredHolder: file.Holder}
		if _, err := n.execute(&namespace.Entry{Caller: system, Command: begin}); err != nil {
			n.log.Warn("cannot take a file from its writer", "file", file.ID, "error", err)
		}
	}
	if len(expired) == maxRecoveries {
		n.recoveries.due.raise()
	}
}

// takeOver is called with the error of a command that needs a closed file. It
// reports whether the file was in the hands of a writer past the soft limit, or
// in recovery, and the command is worth another try.
func (n *NameNode) takeOver(ctx context.Context, caller namespace.Caller, err error) bool {
	obstacle, ok := errors.AsType[*namespace.Error](err)
	if !ok || obstacle.File == 0 {
		return false
	}
	if obstacle.Kind == namespace.ErrLeased {
		if n.leases.idle(obstacle.Holder) < n.options.Timeouts.SoftLease {
			return false
		}
		begin := &namespace.BeginRecovery{File: namespace.FileRef{ID: obstacle.File}, ExpiredHolder: obstacle.Holder}
		if _, err := n.execute(&namespace.Entry{Caller: caller, Command: begin}); err != nil {
			return false
		}
	}
	n.awaitRecovery(ctx, obstacle.File)
	return true
}

func (n *NameNode) recoverLease(ctx context.Context, call *hadoop.Call, r *hadooppb.RecoverLeaseRequest) (*hadooppb.BoolResponse, error) {
	if err := n.checkWritable(ctx); err != nil {
		return nil, err
	}
	e := n.entryOf(call, &namespace.BeginRecovery{File: namespace.FileRef{Path: r.GetPath()}})
	if result, settled, err := n.precheck(e); settled {
		return boolean(result, err)
	}
	n.mu.RLock()
	status, _, _ := n.state.Stat(e.Caller, r.GetPath())
	file, open := n.state.OpenFile(status.ID)
	n.mu.RUnlock()
	// Clients poll with this call, and beginning again would void the attempt under way.
	if !open || file.Holder != "" {
		result, err := n.commit(e)
		if err != nil || result.OK {
			return boolean(result, err)
		}
		file.ID = result.Block.File
	}
	return truth(n.awaitRecovery(ctx, file.ID)), nil
}
