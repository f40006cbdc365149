package localcluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/blockstore/admin"
	"github.com/sluice/sluice/blockstore/control"
	"github.com/sluice/sluice/scheduler/protocol"
	"github.com/sluice/sluice/tools/daemon"
)

const statusTimeout = 5 * time.Second

// Status describes the whole cluster, or this host's daemons if that is down.
func (c *Cluster) Status(ctx context.Context) (*Status, error) {
	l, err := c.load()
	if err != nil {
		return nil, err
	}
	report, offers, problem := c.inquire(ctx, l)
	s, err := c.describe(l, report, offers)
	if err == nil && problem != nil {
		s.Problem = problem.Error()
	}
	return s, err
}

func (c *Cluster) inquire(ctx context.Context, l layout) (*control.ClusterStatus, *protocol.Cluster, error) {
	if l.alone() {
		if pid, _ := l.nameNodes[0].pid(); pid == 0 {
			return nil, nil, errors.New("the NameNode is not running; run 'sluice cluster start'")
		}
	}
	o, err := newOperator(l)
	if err != nil {
		return nil, nil, err
	}
	defer o.close()
	report, err := o.awaitLeader(ctx, statusTimeout)
	if err != nil && l.alone() {
		return nil, nil, fmt.Errorf("%w; see %s", err, l.nameNodes[0].path(logFile))
	} else if err != nil {
		return nil, nil, fmt.Errorf("%w; run 'sluice cluster start' on the NameNodes' hosts", err)
	}
	offers, err := o.offers(ctx)
	if err != nil {
		c.notifyf("the ResourceManager does not answer: %v", err)
	}
	return report, offers, nil
}

// describe joins the files, the locks and what the NameNode and the
// ResourceManager say, which may be nil. This host's daemons come first.
func (c *Cluster) describe(l layout, report *control.ClusterStatus, offers *protocol.Cluster) (s *Status, err error) {
	s = &Status{
		URI: l.uri(), Dir: c.dir, WebURL: l.link(report), Up: report != nil, SafeMode: report.GetSafeMode(),
		DeletionsHeld: report.GetHold(), UnknownBlocks: report.GetUnknownBlocks(), UnknownBytes: report.GetUnknownBytes(),
		Counts: admin.CountsOf(report), Queues: describeQueues(offers),
	}
	if s.NameNodes, err = describeNameNodes(l, report); err == nil {
		s.DataNodes, err = describeDataNodes(l, report, offers)
	}
	return s, err
}

func describeNameNodes(l layout, report *control.ClusterStatus) ([]NameNodeStatus, error) {
	all := []NameNodeStatus{}
	add := func(p Process, m *control.Member) {
		all = append(all, NameNodeStatus{p, m.GetId(), m.GetLeader(), m.GetVoter(), m.GetReachable() && (!p.Local || p.PID != 0)})
	}
	others := slices.Clone(report.GetMembers())
	for _, node := range l.nameNodes {
		p, err := node.describe(node.name(), node.Listen, node.WebPort())
		if err != nil {
			return nil, err
		}
		known := findMember(report, node)
		others = slices.DeleteFunc(others, func(m *control.Member) bool { return m == known })
		add(p, known)
	}
	for _, m := range others {
		add(Process{Name: "namenode", Address: m.Clients}, m)
	}
	return all, nil
}

func describeDataNodes(l layout, report *control.ClusterStatus, offers *protocol.Cluster) ([]DataNodeStatus, error) {
	all := []DataNodeStatus{}
	local := map[string]bool{}
	for _, node := range l.dataNodes {
		if node.removedIn(report) {
			continue
		}
		p, err := node.describe(node.id(), node.Listen, node.WebPort())
		if err != nil {
			return nil, err
		}
		d := DataNodeStatus{Process: p, Rack: node.Rack}
		for _, disk := range node.Disks {
			d.Disks = append(d.Disks, DiskStatus{Path: disk.Path, State: "offline"})
		}
		if known := findLive(report, p.Name, p.PID); known != nil {
			d.fill(known, offers)
		}
		all, local[p.Name] = append(all, d), true
	}
	for _, known := range slices.SortedFunc(slices.Values(report.GetNodes()), func(a, b *control.NodeStatus) int { return strings.Compare(a.Id, b.Id) }) {
		if local[known.Id] {
			continue
		}
		address := net.JoinHostPort(known.Location.GetIp(), fmt.Sprint(known.Location.GetTransferPort()))
		d := DataNodeStatus{Process: Process{Name: known.Id, Address: address}, Rack: known.Location.GetRack(), Disks: []DiskStatus{}}
		if known.Live {
			d.fill(known, offers)
		}
		all = append(all, d)
	}
	return all, nil
}

// removedIn says whether an operator has removed the node. Its files stay until
// the operator deletes them.
func (d dataNode) removedIn(report *control.ClusterStatus) bool {
	removed := report.GetRemovedNodes()
	return len(removed) > 0 && slices.Contains(removed, d.id())
}

// fill adds what the cluster knows of a live node.
func (d *DataNodeStatus) fill(known *control.NodeStatus, offers *protocol.Cluster) {
	d.Live, d.Rack, d.Disks = true, known.Location.Rack, describeDisks(known.Disks)
	d.Draining = known.Draining
	if offer := findOffer(offers, known.Id); offer != nil && offer.Pid == known.Location.Pid {
		d.RunsJobs, d.Memory, d.Cores, d.Use = true, offer.Capacity.GetMemory(), coresOf(offer.Capacity), useOf(offer.Used)
	}
}

func (m member) describe(name string, listener daemon.Address, web daemon.Port) (Process, error) {
	pid, err := m.pid()
	return Process{name, true, pid, listener.String(), m.path(configFile), m.path(logFile), web.Address.String()}, err
}

func describeDisks(reported []*control.DiskStatus) (disks []DiskStatus) {
	for _, d := range reported {
		var scrubbed time.Time
		if at := d.Scrub.GetFinishedUnix(); at != 0 {
			scrubbed = time.Unix(at, 0).UTC()
		}
		disks = append(disks, DiskStatus{d.Path, d.State, d.Failure, d.Detail, d.CapacityBytes, d.UsedBytes, d.FreeBytes, scrubbed, d.Scrub.GetDamaged()})
	}
	return disks
}

// findLive goes by process too, so as not to take what the NameNode remembers of
// a node for news of its successor. It returns nil if there is no such node.
func findLive(report *control.ClusterStatus, id string, pid int) *control.NodeStatus {
	for _, node := range report.GetNodes() {
		if pid != 0 && node.Live && node.Id == id && node.Location.GetPid() == int64(pid) {
			return node
		}
	}
	return nil
}

// findMember returns nil if the NameNode is not one.
func findMember(report *control.ClusterStatus, node nameNode) *control.Member {
	for _, m := range report.GetMembers() {
		if node.isAt(m.Control) {
			return m
		}
	}
	return nil
}
