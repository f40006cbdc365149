package master

import (
	"slices"
	"testing"
	"time"

	"github.com/sluice/sluice/scheduler/dag"
	"github.com/sluice/sluice/scheduler/protocol"
)

func TestAWorkerThatAwaitsItsAssignmentIsNotTakenForSilent(t *testing.T) {
	job := must(dag.Start(dag.Graph{Stages: []dag.Stage{{Tasks: 1}}}, dag.Options{Speculate: true}))
	job.SetNodes([]dag.Node{{ID: "a"}})
	job.AddWorker("a1", "a")
	job.Ready("a1")
	run, l := job.Decide()[0].(dag.Run), &link{ready: &protocol.Ready{Container: "a1"}}
	m := &master{job: job, workers: map[string]*worker{"a1": {link: l, granted: true, attempt: &run.Attempt}}}
	for now := time.Duration(0); now < 2*time.Minute; now += time.Second {
		job.Advance(now)
		m.hear(l, &protocol.WorkerEvent{Body: &protocol.WorkerEvent_Progress{Progress: new(protocol.TaskProgress)}})
		job.Tick()
		if actions := job.Decide(); len(actions) > 0 || job.Wanted() != 1 {
			t.Fatalf("after %v the job wants %d workers, and does %v", now, job.Wanted(), actions)
		}
	}
}

func TestAWorkerKeepsASmallBroadcastThatALossCouldNeed(t *testing.T) {
	const half = protocol.MaxSpareBroadcasts / 2
	graph := dag.Graph{Stages: slices.Repeat([]dag.Stage{{Tasks: 1}}, 6)}
	graph.Stages[5].Inputs = []dag.Edge{{From: 0, Kind: dag.Broadcast}} // only this one has a listener
	m := &master{job: must(dag.Start(graph, dag.Options{}))}
	for _, size := range []int{3 * half, half, half + 1, half} {
		m.stages = append(m.stages, stage{payloads: &payloads{encoded: make([]byte, size)}})
	}
	m.stages = append(m.stages, stage{}) // forgotten
	w := &worker{broadcasts: []int{0, 1, 2, 3, 4}}
	if dropped := m.shed(w); !slices.Equal(dropped, []int32{2, 4}) || !slices.Equal(w.broadcasts, []int{0, 1, 3}) {
		t.Fatalf("it drops %v and keeps %v", dropped, w.broadcasts)
	}
}
