package localcluster

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strconv"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/sluice/sluice/scheduler/budget"
	"github.com/sluice/sluice/scheduler/protocol"
	"github.com/sluice/sluice/tools/daemon"
	"github.com/sluice/sluice/tools/quantity"
)

// offerGrace is how long a live DataNode's NodeManager may take to join. One that
// cannot start, as on a full file system, must not keep users from their files.
const offerGrace = 10 * time.Second

// defaultMemory is that of the first node, if there is one, but no more than a
// node's share.
func defaultMemory(nodes int, first quantity.Size) quantity.Size {
	half, _ := budget.New(0, 0) // only what is asked for can be refused
	share := max(quantity.Size(half.Memory/int64(nodes))&^(1<<20-1), daemon.MinMemory)
	return min(cmp.Or(first, share), share)
}

// nodeCores counts images as disks only if each has a rate of its own.
func (s Shape) nodeCores() float64 {
	disks := 1
	if s.DiskRate != 0 {
		disks = s.Disks
	}
	return budget.OfferedCores(math.Floor(100*float64(runtime.GOMAXPROCS(0))/float64(s.Nodes))/100, disks)
}

// allot gives the nodes that exist the memory that was asked for, and their
// shares where their files name none: each would take the machine for its own.
func (c *Cluster) allot(s Shape, l layout) error {
	for _, node := range l.dataNodes {
		if pid, _ := node.pid(); pid != 0 && differs(s.Memory, node.Memory) {
			return fmt.Errorf("--memory is %v, but %s is running with %s; run 'sluice cluster stop' first",
				s.Memory, node.name(), cmp.Or(node.Memory.String(), "its default"))
		}
	}
	if has := daemon.MachineMemory(); int64(s.Memory) > has/int64(s.Nodes) {
		c.notifyf("--memory is for each node, and %d times %v is more than this machine has; a large job may be killed", s.Nodes, s.Memory)
	}
	for _, node := range l.dataNodes {
		keys := map[string]string{}
		if node.Memory == 0 || differs(s.Memory, node.Memory) {
			keys["memory"] = strconv.Quote(s.nodeMemory.String())
		}
		if node.Cores == 0 {
			keys["cores"] = fmt.Sprint(s.nodeCores())
		}
		if err := setKeys(node.path(configFile), keys); err != nil {
			return err
		}
	}
	return nil
}

// awaitOffers waits for the NodeManagers.
func (s *startup) awaitOffers(ctx context.Context) (*protocol.Cluster, error) {
	for deadline := time.Now().Add(offerGrace); ; {
		offers, err := s.operator.offers(ctx)
		late := time.Now().After(deadline)
		absent := slices.IndexFunc(s.layout.dataNodes, func(node dataNode) bool {
			pid, _ := node.pid()
			return pid != 0 && findOffer(offers, node.id()).GetPid() != int64(pid)
		})
		switch {
		case status.Code(err) == codes.Unimplemented:
			s.notify("the NameNode is of an older release; run 'sluice cluster stop' and start again")
			return offers, nil
		case err != nil && late:
			return nil, fmt.Errorf("ask the ResourceManager for its nodes: %w", err)
		case err != nil:
			_, _ = s.operator.ask(ctx, time.Second) // the leader may have changed
		case absent < 0:
			return offers, nil
		case late:
			node := s.layout.dataNodes[absent]
			s.notifyf("%s stores blocks, but runs no jobs; %s", node.name(), node.logEnd(0))
			return offers, nil
		}
		if err := pause(ctx); err != nil {
			return nil, err
		}
	}
}

// findOffer returns nil if the node's NodeManager has not joined.
func findOffer(offers *protocol.Cluster, id string) *protocol.Node {
	for _, node := range offers.GetNodes() {
		if node.Id == id {
			return node
		}
	}
	return nil
}

// Use is what jobs hold.
type Use struct {
	UsedMemory int64   `json:"used_memory_bytes"`
	UsedCores  float64 `json:"used_cores"`
}

func useOf(r *protocol.Resources) Use { return Use{r.GetMemory(), coresOf(r)} }

func coresOf(r *protocol.Resources) float64 { return float64(r.GetMillicores()) / 1000 }

// QueueStatus describes a queue. Jobs counts those that have not ended.
type QueueStatus struct {
	Name   string  `json:"name"`
	Weight float64 `json:"weight"`
	Jobs   int     `json:"jobs"`
	Use
}

func describeQueues(offers *protocol.Cluster) []QueueStatus {
	queues := []QueueStatus{}
	for _, q := range offers.GetQueues() {
		queues = append(queues, QueueStatus{q.Name, q.Weight, int(q.Jobs), useOf(q.Used)})
	}
	return queues
}
