package main

import (
	"slices"
	"time"

	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/blockstore/control"
	"github.com/sluice/sluice/blockstore/namespace"
	"github.com/sluice/sluice/blockstore/placement"
)

const blockSize = 128 << 20

// A nameNode does for the namespace and the block map what blockstore/namenode does.
type nameNode struct {
	*simulation
	state   *namespace.State
	blocks  *placement.Map
	owners  map[*placement.Node]*machine
	held    [][]*machine // by a block's sequence number
	planDue bool
}

func newNameNode(s *simulation) *nameNode {
	n := &nameNode{simulation: s, state: namespace.New(), owners: map[*placement.Node]*machine{}}
	n.blocks = placement.New(n.state)
	n.apply(&namespace.Initialize{ClusterID: "simulated", Superuser: "root"})
	n.apply(&namespace.StartEpoch{Epoch: 1})
	for _, m := range s.machines {
		site := placement.Site{IP: m.ip, Rack: m.rack.name}
		m.stored, _ = n.blocks.AddNode(m.id, site) // there is no memory for too many
		n.owners[m.stored] = m
		n.blocks.Join(m.stored, site)
		n.heartbeat(m)
		n.blocks.CompleteInventory(m.stored)
	}
	s.every(time.Second, n.tick)
	return n
}

func (n *nameNode) apply(c namespace.Command) namespace.Result {
	result, err := n.state.Apply(&namespace.Entry{Caller: namespace.Caller{User: "root", Superuser: true}, Command: c})
	if err != nil {
		n.fail("%T: %w", c, err)
	}
	n.placing.time(n.now, func() { n.blocks.Follow(result.Changes) })
	n.unlock()
	return result
}

// unlock starts the work that a change has left.
func (n *nameNode) unlock() {
	for _, node := range n.blocks.TakeDeleters() {
		n.after(latency, func() { n.deleteDoomed(n.owners[node]) })
	}
	if n.blocks.HasWork() && !n.planDue {
		n.planDue = true
		n.after(latency, n.plan)
	}
}

func (n *nameNode) heartbeat(m *machine) {
	disk := placement.Disk{Capacity: diskSize, Used: m.used / disks, Free: diskSize - m.used/disks}
	n.blocks.Heartbeat(m.stored, slices.Repeat([]placement.Disk{disk}, disks), 0)
}

func (n *nameNode) tick() bool {
	for _, m := range n.machines {
		if !m.dead {
			n.heartbeat(m)
		}
	}
	n.plan()
	return !n.ended()
}

func (n *nameNode) lose(m *machine) {
	n.repairing.time(n.now, func() { n.blocks.Leave(m.stored) })
	n.unlock()
	n.after(repairAfter, func() {
		n.repairing.time(n.now, func() { n.blocks.Lose(m.stored) })
		n.unlock()
	})
}

func (n *nameNode) plan() {
	var copies []*placement.Copy
	n.repairing.time(n.now, func() { copies = n.blocks.Plan() })
	for _, c := range copies {
		from, to := n.owners[c.Source], n.owners[c.Target]
		n.repairing.decisions++
		n.repairedBytes += c.Length
		end := max(from.repairOut.serve(n.now, c.Length), from.disks.serve(n.now, c.Length), from.send(n.now, to, c.Length),
			to.repairIn.serve(n.now, c.Length), to.disks.serve(n.now, c.Length))
		n.after(end-n.now, func() {
			n.store(to, block.Replica{ID: c.Block, Generation: c.Generation, Length: c.Length, Finalized: true}, &n.repairing)
			n.blocks.EndCopy(c)
			n.unlock()
		})
	}
	if n.lostAt > 0 && n.now > n.lostAt+silence && n.repairTime == 0 && !n.blocks.HasWork() && n.blocks.Health().UnderReplicated == 0 {
		n.repairTime = n.now - n.lostAt
	}
	n.planDue = false
	n.unlock()
}

// holders returns the machines that have a block, whatever the map believes.
func (n *nameNode) holders(id block.ID) *[]*machine {
	for int(id&block.MaxSequence) >= len(n.held) {
		n.held = append(n.held, make([]*machine, 0, 4))
	}
	return &n.held[id&block.MaxSequence]
}

// store finalizes a replica on a machine, which reports it.
func (n *nameNode) store(m *machine, r block.Replica, cost *meter) {
	if !m.dead {
		holders := n.holders(r.ID)
		*holders, m.used = append(*holders, m), m.used+r.Length
		cost.time(n.now, func() { n.blocks.Report(m.stored, r, false) })
	}
}

func (n *nameNode) deleteDoomed(m *machine) {
	for _, r := range n.blocks.TakeDoomed(m.stored, control.MaxReportBlocks) {
		holders := n.holders(r.ID)
		*holders = slices.DeleteFunc(*holders, func(holder *machine) bool { return holder == m })
		n.blocks.ReportGone(m.stored, r.ID)
	}
	n.unlock()
}

// A file is one that a task is writing.
type file struct {
	*nameNode
	path        string
	writer      *machine
	replication int
	last        namespace.BlockRef
	pipeline    []*machine
}

func (n *nameNode) create(path string, writer *machine, replication int) *file {
	n.apply(&namespace.Create{Path: path, Holder: path, Replication: replication, BlockSize: blockSize, CreateParent: true})
	return &file{nameNode: n, path: path, writer: writer, replication: replication}
}

// addBlock gives the file its next block, and a pipeline to write so many bytes to.
func (f *file) addBlock(length int64) {
	b := f.apply(&namespace.AddBlock{File: namespace.FileRef{Path: f.path}, Holder: f.path, Previous: f.last}).Block
	f.last, f.pipeline = namespace.BlockRef{ID: b.ID, Generation: b.Generation, Length: length}, nil
	f.placing.decisions++
	f.placing.time(f.now, func() {
		nodes, err := f.blocks.Choose(placement.Request{
			Count: f.replication, BlockSize: blockSize, Writer: f.writer.ip, Favored: []*placement.Node{f.writer.stored},
		})
		if err != nil {
			f.fail("add a block to %s: %w", f.path, err)
		}
		f.blocks.SetPipeline(b, nodes)
		for _, node := range nodes {
			f.pipeline = append(f.pipeline, f.owners[node])
		}
	})
}

func (f *file) endBlock() {
	for _, m := range f.pipeline {
		f.store(m, block.Replica{ID: f.last.ID, Generation: f.last.Generation, Length: f.last.Length, Finalized: true}, &f.placing)
	}
}

func (f *file) close() {
	f.apply(&namespace.Complete{File: namespace.FileRef{Path: f.path}, Holder: f.path, Last: f.last})
}

// audit checks that live machines hold the input and the output as they should, and no more.
func (n *nameNode) audit() {
	var total int64
	for sequence, holders := range n.held {
		id := block.NewID(1, uint64(sequence))
		holders = slices.DeleteFunc(holders, func(m *machine) bool { return m.dead })
		b, _ := n.state.Block(id)
		total += b.Length
		oneRack := !slices.ContainsFunc(holders, func(m *machine) bool { return m.rack != holders[0].rack })
		if len(holders) != b.Replication || b.Replication > 1 && oneRack {
			n.fail("%+v should have %d replicas and has %d (in one rack: %t)", b, b.Replication, len(holders), oneRack)
		}
	}
	if total != 2*n.bytes() {
		n.fail("the input and the output have %d bytes, not twice %d", total, n.bytes())
	}
}
