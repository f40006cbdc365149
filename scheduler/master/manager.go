package master

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/sluice/sluice/scheduler/protocol"
)

const (
	reportEvery = 250 * time.Millisecond

	// Reports of finished stages keep this far apart, and any report a microsecond
	// for each byte of the last, which bounds their share of the loop's time.
	reportGap = 20 * time.Millisecond

	// maxReleases keeps a demand well within a call's size. The rest go with the next.
	maxReleases = 4096
)

// asking is the master's side of its talk with the ResourceManager.
type asking struct {
	address string          // where workers find the master
	grant   *protocol.Grant // the latest

	inFlight  bool // at most one demand is
	wanted    int  // by the last
	urgent    bool // the next should not wait for a report
	milestone bool // a stage has finished since the last report

	reported, quietUntil time.Duration
}

// await passes the loop each new grant.
func (m *master) await() {
	for version := uint64(0); ; {
		grant, err := m.manager.Await(m.ctx, &protocol.GrantRequest{Job: m.env.Job.Id, Epoch: m.env.Epoch, Version: version})
		if err != nil {
			m.stop(fmt.Errorf("wait for containers: %w", err))
			return
		}
		if grant.Version != version {
			version = grant.Version
			m.post(func() { m.receive(grant) })
		}
	}
}

func (m *master) receive(grant *protocol.Grant) {
	m.urgent = m.urgent || m.grant == nil || grant.Term != m.grant.Term
	before, listed := m.grant.GetWorkers(), map[string]bool{}
	m.grant = grant
	m.setNodes(grant.Nodes)
	for _, c := range grant.Workers {
		w := m.worker(c.Id)
		if !w.granted && !w.gone && m.nodes[c.Node] != nil {
			w.granted = true
			if m.job.AddWorker(c.Id, c.Node); w.link != nil {
				m.ready(w)
			}
		}
		m.job.Reclaim(c.Id, c.Reclaimed)
		listed[c.Id] = true
	}
	for _, exit := range grant.Exits {
		if m.worker(exit.Container).gone {
			continue
		}
		switch cause := errors.New(cmp.Or(exit.Message, "its container ended")); exit.Cause {
		case protocol.Exit_CAUSE_STOPPED, protocol.Exit_CAUSE_PREEMPTED, protocol.Exit_CAUSE_NODE_LOST:
			m.job.Withdrawn(exit.Container, cause)
		default:
			m.job.Died(exit.Container, cause)
		}
		m.release(exit.Container)
	}
	for _, c := range before {
		if !listed[c.Id] {
			m.job.Withdrawn(c.Id, errors.New("its container is gone"))
		}
	}
}

// ask sends a demand, if there is news and none is on its way. That the job wants
// fewer workers is no news until it releases one.
func (m *master) ask(now time.Duration) {
	if m.inFlight || m.grant == nil || m.job.Done() {
		return
	}
	reporting := now >= m.quietUntil && (m.milestone || now >= m.reported+reportEvery)
	if !reporting && !m.urgent && m.job.Wanted() <= m.wanted {
		return
	}
	wants := m.job.Demand()
	demand := &protocol.Demand{
		Job: m.env.Job.Id, Epoch: m.env.Epoch, MasterAddress: m.address,
		Containers: int32(wants.Workers), Near: make(map[string]int32, len(wants.Near)), Avoid: wants.Avoid,
	}
	for node, tasks := range wants.Near {
		demand.Near[node] = int32(tasks)
	}
	for _, c := range m.grant.Workers {
		if m.workers[c.Id].gone && len(demand.Release) < maxReleases {
			demand.Release = append(demand.Release, c.Id)
		}
	}
	if reporting {
		demand.Report, _ = m.report(false) // only the last must fit
		m.milestone, m.reported, m.quietUntil = false, now, now+reportGap+time.Duration(len(demand.Report))*time.Microsecond
	}
	m.inFlight, m.urgent, m.wanted = true, len(demand.Release) == maxReleases, wants.Workers
	m.helpers.Go(func() {
		if err := m.manager.Ask(m.ctx, demand); err != nil {
			m.stop(fmt.Errorf("ask for containers: %w", err))
		}
		m.post(func() { m.inFlight = false })
	})
}
