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

// safeMode refuses changes, from the start until the DataNodes have reported or
// while an operator wants it. It is not logged, so a restart ends the latter.
type safeMode struct {
	on      atomic.Bool
	started chan struct{} // is closed when the wait for the DataNodes is over

	mu         sync.Mutex
	manual     bool
	hasRoster  bool      // it is known which DataNodes to wait for
	lastNews   time.Time // the start, or when a DataNode last joined
	unreported int64     // blocks; negative until they have been counted
}

func (s *safeMode) start(hasRoster, hasBlocks bool) {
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
	s.unreported = n.blocks.Unreported()
	absent := len(n.datanodes) - n.blocks.LiveNodes()
	n.mu.RUnlock()
	quiet := time.Since(s.lastNews)
	if (!s.hasRoster || absent > 0) && (s.unreported > 0 || quiet < stragglerTime) && quiet < n.options.Timeouts.SafeMode {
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
		return "An operator turned it on; `hdfs dfsadmin -safemode leave` or a restart turns it off."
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

// checkWritable returns an error in safe mode, unless that ends soon.
func (n *NameNode) checkWritable(ctx context.Context) error {
	if !n.safeMode.on.Load() {
		return nil
	}
	n.awaitStartup(ctx)
	if reason := n.safeModeReason(); reason != "" {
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
