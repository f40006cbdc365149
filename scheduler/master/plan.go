package master

import (
	"cmp"
	"fmt"
	"io"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/scheduler/dag"
	"github.com/sluice/sluice/scheduler/report"
	"github.com/sluice/sluice/scheduler/timeline"
)

// A stage is what the master keeps of one beside the job's state.
type stage struct {
	dag.Stage
	shuffles, broadcasts []int // its inputs
	payloads             *payloads
	view                 *view // the last that was sent
}

// load reads the job's plan, which its user wrote and so may hold anything.
func (m *master) load(fs *blockstore.Client) error {
	plan, err := m.env.Plan()
	if err != nil {
		return err
	}
	output := m.env.Job.GetGraph().GetOutput()
	options := dag.Options{
		MaxAttempts: int(plan.MaxAttempts), Speculate: !plan.NoSpeculation, SlowStart: true,
		FragileOutput: output != "" && plan.Replication == 1,
	}
	graph := dag.Graph{Holders: plan.Nodes}
	for _, planned := range plan.Stages {
		s := dag.Stage{Name: planned.Name, Tasks: int(planned.Tasks)}
		for _, edge := range planned.Inputs {
			s.Inputs = append(s.Inputs, dag.Edge{From: int(edge.From), Kind: dag.EdgeKind(edge.Kind)})
		}
		for _, holders := range planned.Near {
			s.Near = append(s.Near, holders.Nodes)
		}
		graph.Stages = append(graph.Stages, s)
	}
	if m.job, err = dag.Start(graph, options); err != nil {
		return fmt.Errorf("the job's plan: %w", err)
	}
	m.tally = report.NewTally(graph, m.job)
	m.timeline = timeline.NewRecorder(cmp.Or(m.env.Timeline, io.Discard), graph, m.start)

	for _, s := range graph.Stages {
		m.stages = append(m.stages, stage{Stage: s, shuffles: s.Sources(dag.Shuffle), broadcasts: s.Sources(dag.Broadcast)})
		for _, from := range s.Sources(dag.Broadcast) {
			m.stages[from].payloads = new(payloads)
		}
	}
	if last := &m.stages[len(m.stages)-1]; output == "" {
		last.payloads = new(payloads)
	} else if m.output, err = m.newOutput(fs, plan.FilePrefix, last.Tasks); err != nil {
		return err
	}
	if options.FragileOutput {
		m.output.fragile = true
	}
	return nil
}
