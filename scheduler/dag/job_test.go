package dag_test

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sluice/sluice/scheduler/dag"
)

func drawGraph(t *rapid.T) (g dag.Graph) {
	for i := range rapid.IntRange(1, 5).Draw(t, "stages") {
		stage := dag.Stage{Name: "s", Tasks: rapid.IntRange(1, 4).Draw(t, "tasks")}
		for from := range i {
			if rapid.Bool().Draw(t, "edge") {
				stage.Inputs = append(stage.Inputs, dag.Edge{From: from, Kind: dag.Shuffle})
			}
		}
		g.Stages = append(g.Stages, stage)
	}
	return g
}

var errTask = errors.New("task failed")

func TestAnyOrderOfEventsCommitsEachTaskOnceAfterItsInputs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		graph := drawGraph(t)
		job, err := dag.Start(graph)
		if err != nil {
			t.Fatal(err)
		}
		type task struct{ stage, index int }
		var running []dag.Attempt
		committed, failures, done := map[task]bool{}, map[task]int{}, make([]int, len(graph.Stages))
		doomed := false
		for !job.Done() {
			for a, ok := job.Next(); ok; a, ok = job.Next() {
				early := slices.ContainsFunc(graph.Stages[a.Stage].Inputs, func(e dag.Edge) bool { return done[e.From] < graph.Stages[e.From].Tasks })
				if id := (task{a.Stage, a.Task}); doomed || early || committed[id] || a.Number != failures[id] {
					t.Fatalf("%+v must not run now", a)
				}
				running = append(running, a)
			}
			i := rapid.IntRange(0, len(running)-1).Draw(t, "ends")
			a, id := running[i], task{running[i].Stage, running[i].Task}
			running = slices.Delete(running, i, i+1)
			if rapid.IntRange(0, 2).Draw(t, "outcome") == 0 {
				job.Fail(a, errTask)
				failures[id]++
				doomed = doomed || failures[id] == dag.MaxAttempts
			} else if committed[id] = job.Succeed(a); committed[id] == doomed {
				t.Fatalf("Succeed(%+v) = %v in a job that has failed: %v", a, committed[id], doomed)
			} else if committed[id] {
				done[a.Stage]++
			}
			if job.Succeed(a) {
				t.Fatalf("%+v was accepted after it had ended", a)
			}
		}
		if len(running) > 0 || errors.Is(job.Err(), errTask) != doomed {
			t.Fatalf("the job ended with %v while %v ran", job.Err(), running)
		}
		for i, stage := range graph.Stages {
			if !doomed && (done[i] != stage.Tasks || job.Readers(i) != 0) {
				t.Fatalf("stage %d committed %d of %d tasks, and has %d readers", i, done[i], stage.Tasks, job.Readers(i))
			}
		}
	})
}

func TestHowAJobFails(t *testing.T) {
	for _, tt := range []struct {
		name     string
		err      error
		attempts int
		want     string
	}{
		{"an error is retried", errTask, dag.MaxAttempts, "map task 0 failed 4 times: task failed"},
		{"a permanent error is not", dag.Permanent(errTask), 1, "task failed"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			job, _ := dag.Start(dag.Graph{Stages: []dag.Stage{{Name: "map", Tasks: 100}}})
			for a, ok := job.Next(); ok; a, ok = job.Next() {
				job.Fail(a, tt.err)
			}
			job.Cancel(errors.New("too late to matter"))
			if !job.Done() || job.FailedAttempts() != tt.attempts || job.Err().Error() != tt.want {
				t.Fatalf("after %d attempts Err = %q, want %d and %q", job.FailedAttempts(), job.Err(), tt.attempts, tt.want)
			}
		})
	}
}

func TestBadGraphsAreRefused(t *testing.T) {
	for want, stages := range map[string][]dag.Stage{
		"no stages":            nil,
		"has 0 tasks":          {{}},
		"has 1000001 tasks":    {{Tasks: dag.MaxTasks + 1}},
		"does not come before": {{Tasks: 1, Inputs: []dag.Edge{{From: 0}}}},
	} {
		if _, err := dag.Start(dag.Graph{Stages: stages}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("err = %v, want %q", err, want)
		}
	}
}

func TestGraphsSurviveJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var got dag.Graph
		want := drawGraph(t)
		text, err := json.Marshal(want)
		if err := errors.Join(err, json.Unmarshal(text, &got)); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s came back as %+v: %v", text, got, err)
		}
	})
}
