package namenode

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/net/hadoop"
)

const (
	// stragglerTime is how long safe mode waits for more DataNodes when every
	// block has been found, so that the first writes get all their replicas.
	stragglerTime = time.Second

	// startupHold is how long a call waits for the starting NameNode to leave
	// safe mode. Clients do not retry when they are refused.
	startupHold = 5 * time.Second
)

// manualKey is the record that is there while an operator wants safe mode.
const manualKey = "safemode"

// safeMode stops repair, recovery and clients' changes, from the start of a term
// until the DataNodes have reported, or while an operator wants it. After a
// failover clients are spared it: only the calls that need DataNodes wait.
type safeMode struct {
	failover bool
	on       atomic.Bool
	started  chan struct{} // is closed when the wait for the DataNodes is over

	switching sync.Mutex // keeps the record and manual alike

	mu         sync.Mutex
	manual     bool
	hasRoster  bool      // it is known which DataNodes to wait for
	lastNews   time.Time // the start, or when a DataNode last joined
	unreported int64     // blocks; negative until they have been counted
	nextCount  time.Time
}

// startSafeMode needs n.mu.
func (n *NameNode) startSafeMode() {
	s, hasRoster, hasBlocks := &n.safeMode, len(n.blocks.Nodes()) > 0, n.state.Counts().Blocks > 0
	s.failover = !n.alone.Load()
	_, s.manual = n.state.Values(manualKey)[manualKey]
	s.started, s.hasRoster, s.lastNews, s.unreported = make(chan struct{}), hasRoster, time.Now(), -1
	s.on.Store(true)
	if !hasRoster && !hasBlocks {
		s.endStartup()
	}
}

// endStartup needs s.mu.
func (s *safeMode) endStartup() {
	if s.isStarting() {
		s.on.Store(s.manual)
		close(s.started)
	}
}

// set is the operator's switch.
func (s *safeMode) set(on bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.manual = on
	s.on.Store(on)
	s.endStartup()
}

func (s *safeMode) noteJoin() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isStarting() {
		s.lastNews = time.Now()
	}
}

func (n *NameNode) reviewSafeMode() {
	s := &n.safeMode
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.isStarting() {
		return
	}
	n.mu.RLock()
	absent, quiet := len(n.blocks.Nodes())-n.blocks.LiveNodes(), time.Since(s.lastNews)
	mayWait := (!s.hasRoster || absent > 0) && quiet < n.options.Timeouts.SafeMode
	if began := time.Now(); !mayWait || began.After(s.nextCount) {
		// Reports wait while millions of blocks are counted, so that gets a tenth of the time.
		s.unreported = n.blocks.Unreported()
		s.nextCount = began.Add(10 * (time.Since(began) - 10*time.Millisecond))
	}
	n.mu.RUnlock()
	if mayWait && (s.unreported > 0 || quiet < stragglerTime) {
		return
	}
	s.endStartup()
	n.planDue.raise()
	if s.unreported > 0 {
		n.log.Warn("left safe mode with blocks that no DataNode has reported; `sluice fsck` names their files", "blocks", s.unreported, "absent_datanodes", absent)
	} else {
		n.log.Info("left safe mode", "absent_datanodes", absent)
	}
}

// safeModeReason returns "" outside safe mode. The caller does not hold n.mu.
func (n *NameNode) safeModeReason() string {
	s := &n.safeMode
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.manual:
		return "An operator turned it on; `hdfs dfsadmin -safemode leave` turns it off."
	case !s.isStarting():
		return ""
	}
	awaited := "its DataNodes"
	if s.unreported > 0 {
		awaited = fmt.Sprintf("DataNodes to report %d more blocks", s.unreported)
	}
	left := max(n.options.Timeouts.SafeMode-time.Since(s.lastNews), 0).Round(time.Second)
	return fmt.Sprintf("It has just started and is waiting for %s. Start those that are down; in %v it goes on without them, and counts their blocks as missing.", awaited, left)
}

// whyUnwritable returns "" unless clients' changes are refused. The caller does not hold n.mu.
func (n *NameNode) whyUnwritable() string {
	s := &n.safeMode
	s.mu.Lock()
	spared := s.failover && !s.manual
	s.mu.Unlock()
	if spared {
		return ""
	}
	return n.safeModeReason()
}

// setSafeModeByHand outlasts the term.
func (n *NameNode) setSafeModeByHand(on bool) error {
	n.safeMode.switching.Lock()
	defer n.safeMode.switching.Unlock()
	var record []byte
	if on {
		record = []byte("1")
	}
	if err := n.PutRecord(manualKey, record); err != nil {
		return err
	}
	n.safeMode.set(on)
	return nil
}

// awaitReports holds a call that needs DataNodes after a failover, until all have
// reported, or some have and no more are coming. The caller does not hold n.mu.
func (n *NameNode) awaitReports(ctx context.Context) {
	s := &n.safeMode
	if !s.failover || !s.isStarting() {
		return
	}
	for giveUp := time.Now().Add(startupHold); time.Now().Before(giveUp) && ctx.Err() == nil; {
		s.mu.Lock()
		quiet := time.Since(s.lastNews)
		s.mu.Unlock()
		n.mu.RLock()
		live := n.blocks.LiveNodes()
		n.mu.RUnlock()
		if live > 0 && quiet >= stragglerTime || awaitFor(ctx, s.started, stragglerTime/20) {
			return
		}
	}
}

// checkWritable returns an error in safe mode, unless that ends soon.
func (n *NameNode) checkWritable(ctx context.Context) error {
	if !n.safeMode.on.Load() {
		return nil
	}
	if !n.safeMode.failover {
		n.awaitStartup(ctx)
	}
	if reason := n.whyUnwritable(); reason != "" {
		return hadoop.Errorf(hadoop.SafeMode, "Name node is in safe mode. %s", reason)
	}
	return nil
}

func (n *NameNode) awaitStartup(ctx context.Context) {
	awaitFor(ctx, n.safeMode.started, min(startupHold, n.options.Timeouts.SafeMode/2))
}

func (s *safeMode) isStarting() bool {
	select {
	case <-s.started:
		return false
	default:
		return true
	}
}
