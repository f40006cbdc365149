package budget

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/scheduler/protocol"
)

const (
	// TaskMillicores gives each core a second task, for while the first waits.
	TaskMillicores = 500

	// MasterMemory is what a job's master takes, before the state of its tasks.
	MasterMemory = 32 << 20

	// An interpreter starts in half of this.
	leastForUserCode = 128 << 20
)

// OfferedCores is what a node offers unless it is told: its cores, or one for each
// disk if that is more. A task uses one disk at a time, so each needs its two.
func OfferedCores(cores float64, disks int) float64 { return max(cores, float64(disks), 1) }

// A Wish is what a job asks of a cluster's nodes. What is zero is chosen.
type Wish struct {
	NodeMemory      int64 // the most that it takes of each
	ContainerMemory int64
	PerNode         int // containers

	// UserCode runs in a process of its own, and needs memory beside the engine's.
	UserCode bool

	// Broadcast is what each container holds of broadcasts. Users' code has its
	// half for that, under a limit that a daemon's own workers lack.
	Broadcast int64
}

// Containers is how a job divides a cluster. Its containers have half of each
// node's memory, and the other half keeps their map output off the disks.
type Containers struct {
	Memory        int64 // of each
	PerNode       int   // the most; zero means as many as fit
	ShuffleMemory int64 // on each node
	Nodes         int   // that a container fits on

	// Whole describes them all as one machine, for choosing the numbers of tasks.
	Whole Budget

	// Arena and SortBuffer are a task's, and are set by [Containers.Divide].
	Arena, SortBuffer int64

	nodeMemory, engineMemory int64
}

// Share sizes a job's containers, or says why no node can meet the wish.
func Share(nodes []*protocol.Node, wish Wish) (Containers, error) {
	if len(nodes) == 0 {
		return Containers{}, errors.New("the cluster has no live node to run the job on; see 'sluice cluster status'")
	}
	least := 2*MinMemory + wish.Broadcast
	if wish.UserCode {
		least, wish.Broadcast = leastForUserCode, 0
	}
	c := Containers{PerNode: wish.PerNode}
	usual := int64(1 << 62)
	for _, node := range nodes {
		memory := min(node.Capacity.Memory, cmp.Or(wish.NodeMemory, node.Capacity.Memory))
		slots := max(min(wish.slots(node), memory/2/least), 1)
		usual, c.nodeMemory = min(usual, max(memory/2/slots, min(least, memory))), max(c.nodeMemory, memory)
	}
	c.Memory = cmp.Or(wish.ContainerMemory, direct.RoundDown(usual))
	switch {
	case wish.NodeMemory > c.nodeMemory:
		return c, fmt.Errorf("the job asks for %s of memory on each node, and the largest node has %s; ask for less, or leave it to the cluster",
			size(wish.NodeMemory), size(c.nodeMemory))
	case c.Memory > c.nodeMemory:
		return c, fmt.Errorf("a container of %s does not fit in the %s that the job has of the largest node; ask for smaller containers",
			size(c.Memory), size(c.nodeMemory))
	case wish.Broadcast > 0 && c.Memory < wish.Broadcast+minTaskMemory:
		return c, fmt.Errorf("the broadcast needs about %s in each container, which has %s; give the job more memory, or join without a broadcast",
			size(wish.Broadcast), size(c.Memory))
	}
	if c.engineMemory = c.Memory - wish.Broadcast; wish.UserCode {
		c.engineMemory = min(c.Memory, usual) / 2 // a larger container was asked for the sake of that code
	}
	c.spread(nodes, wish)
	return c, nil
}

func (w Wish) slots(node *protocol.Node) int64 {
	fit := max(node.Capacity.Millicores/TaskMillicores, 1)
	return min(fit, cmp.Or(int64(w.PerNode), fit))
}

// spread counts the containers that the nodes have room for.
func (c *Containers) spread(nodes []*protocol.Node, wish Wish) {
	var most, millicores int64
	for _, node := range nodes {
		if memory := min(node.Capacity.Memory, c.nodeMemory); memory >= c.Memory {
			slots := min(wish.slots(node), max(memory/2/c.Memory, 1))
			if wish.ContainerMemory > 0 {
				slots = min(wish.slots(node), memory/c.Memory)
			}
			c.Nodes, most, millicores = c.Nodes+1, max(most, slots), millicores+node.Capacity.Millicores
			c.Whole.Workers, c.Whole.Memory = c.Whole.Workers+int(slots), c.Whole.Memory+memory
		}
	}
	c.PerNode, c.ShuffleMemory = int(most), c.nodeMemory-most*c.Memory
	c.Whole.Cores = int(max(millicores/1000, 1))
}

// Divide sizes the tasks, as [Budget.Divide] does. heap is what each of them
// keeps on the Go heap.
func (c *Containers) Divide(heap, shuffled int64, partitions int, sortBuffer int64) error {
	if c.Arena = direct.RoundDown(c.engineMemory - heap); c.Arena < minTaskMemory {
		return fmt.Errorf("a container of %s is too small: the list of files and the means to read and write one take %s of it; "+
			"ask for more memory, or for fewer workers", size(c.Memory), size(heap))
	}
	whole := c.Whole
	whole.Divide(shuffled, partitions, sortBuffer)
	c.SortBuffer = min(whole.SortBuffer, c.Arena)
	return nil
}

// Budget describes the division. Its memory is that of one node.
func (c *Containers) Budget() Budget {
	return Budget{
		Memory: c.nodeMemory, Cores: c.Whole.Cores, Workers: c.Whole.Workers,
		TaskMemory: c.Arena, SortBuffer: c.SortBuffer, ContainerMemory: c.Memory,
	}
}

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }
