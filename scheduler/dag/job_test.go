package dag_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/sluice/sluice/scheduler/dag"
)

var errTask = errors.New("task failed")

// chain returns stages of so many tasks, each of which shuffles the one before.
func chain(tasks ...int) (g dag.Graph) {
	for i, n := range tasks {
		stage := dag.Stage{Name: string(rune('m' + i)), Tasks: n}
		if i > 0 {
			stage.Inputs = []dag.Edge{{From: i - 1, Kind: dag.Shuffle}}
		}
		g.Stages = append(g.Stages, stage)
	}
	return g
}

// near says which of the nodes a to d hold the input of the first stage's tasks.
func near(g dag.Graph, holders ...[]int32) dag.Graph {
	g.Holders, g.Stages[0].Near = []string{"a", "b", "c", "d"}, holders
	return g
}

// play runs a script on nodes a to d, of which a and b share a rack. A worker's
// name starts with its node's. Each line is an event and, after "=>", all that the
// job then does. An attempt is written as its stage's name, task and number: m0.1.
func play(t *testing.T, graph dag.Graph, options dag.Options, script string) {
	job, err := dag.Start(graph, options)
	if err != nil {
		t.Fatal(err)
	}
	nodes := []dag.Node{{ID: "a", Rack: "1"}, {ID: "b", Rack: "1"}, {ID: "c", Rack: "2"}, {ID: "d", Rack: "2"}}
	job.SetNodes(nodes)
	var now time.Duration
	var did []string
	fractions := map[string]float64{} // of the workers that speak
	name := func(a dag.Attempt) string {
		return fmt.Sprintf("%s%d.%d", graph.Stages[a.Stage].Name, a.Task, a.Number)
	}
	decide := func() {
		for _, action := range job.Decide() {
			switch a := action.(type) {
			case dag.Run:
				did = append(did, a.Worker+" runs "+name(a.Attempt))
			case dag.Cancel:
				did = append(did, "cancel "+a.Worker)
			case dag.Release:
				did = append(did, "release "+a.Worker)
			case dag.Free:
				did = append(did, "free "+graph.Stages[a.Stage].Name+"@"+a.Node)
			case dag.Forget:
				did = append(did, "forget "+graph.Stages[a.Stage].Name)
			case dag.Show:
				depots, complete := job.View(a.Stage)
				did = append(did, fmt.Sprint("show ", a.Worker, " ", len(depots), " ", complete))
			}
		}
	}
	for line := range strings.Lines(strings.TrimSpace(script)) {
		event, want, _ := strings.Cut(line, "=>")
		words := append(strings.Fields(event), "")
		switch id := words[1]; words[0] {
		case "add", "grant":
			for _, id := range words[1 : len(words)-1] {
				job.AddWorker(id, id[:1])
				if fractions[id] = 0; words[0] == "add" {
					job.Ready(id)
				}
			}
		case "succeed":
			if success, ok := job.Succeed(id); !ok {
				did = append(did, "refused")
			} else if success.Again {
				did = append(did, "again")
			}
		case "fail":
			job.Fail(id, errTask)
		case "permanent":
			job.Fail(id, dag.Permanent(errTask))
		case "unreadable":
			var depot dag.Depot
			_, _ = fmt.Sscan(strings.Join(words[2:], " "), &depot.Node, &depot.Stage, &depot.Generation)
			job.FailToRead(id, depot, errTask)
		case "cut":
			job.CutOff(id)
		case "die":
			job.Died(id, errors.New("out of memory"))
		case "preempt":
			job.Withdrawn(id, errors.New("preempted"))
		case "reclaim":
			job.Reclaim(id, true)
		case "lose":
			nodes = slices.DeleteFunc(nodes, func(n dag.Node) bool { return n.ID == id })
			job.SetNodes(nodes)
		case "restart":
			nodes[id[0]-'a'].Incarnation++
			job.SetNodes(nodes)
		case "mute":
			delete(fractions, id)
		case "progress":
			var fraction float64
			_, _ = fmt.Sscan(words[2], &fraction)
			fractions[id] = fraction
		case "pause":
			now += time.Hour
			job.Advance(now)
			job.Tick()
		case "wait":
			span, _ := time.ParseDuration(id)
			for end := now + span; now < end; decide() {
				now += dag.TickEvery
				job.Advance(now)
				for worker, fraction := range fractions {
					job.Progress(worker, fraction, "")
				}
				job.Tick()
			}
		case "demand":
			did = append(did, fmt.Sprint(job.Demand()))
		case "counts":
			c := job.Counts()
			did = append(did, fmt.Sprintf("%d failed %d killed %d speculative %d rerun", c.Failed, c.Killed, c.Speculative, c.Rerun))
		default:
			t.Fatalf("unknown event %q", event)
		}
		if decide(); job.Err() != nil {
			did = append(did, "error: "+job.Err().Error())
		} else if job.Done() {
			did = append(did, "done")
		}
		if got := strings.Join(did, ", "); got != strings.TrimSpace(want) {
			t.Fatalf("%s => %s\nwant %s", strings.TrimSpace(event), got, strings.TrimSpace(want))
		}
		did = nil
	}
}

func TestScenarios(t *testing.T) {
	cluster := dag.Options{Speculate: true, SlowStart: true}
	broadcast := chain(1, 1, 1)
	broadcast.Stages[1].Inputs[0].Kind = dag.Broadcast

	for _, tt := range []struct {
		name    string
		graph   dag.Graph
		options dag.Options
		script  string
	}{
		{"a tiny job takes one worker, anywhere, at once", near(chain(1, 1), []int32{3}), dag.Options{}, `
			demand => {1 map[d:1] []}
			add a1 => a1 runs m0.0
			demand => {1 map[] []}
			succeed a1 => a1 runs n0.0
			succeed a1 => free m@a, done`},
		{"a worker waits once for a local task, and then prefers its rack", near(chain(5), []int32{2}, []int32{1}, []int32{0}, []int32{2}, []int32{3}), dag.Options{}, `
			add a1 => a1 runs m2.0
			add b1 => b1 runs m1.0
			add d1 => d1 runs m4.0
			add a2 d2
			demand => {7 map[c:2] []}
			wait 300ms => d2 runs m0.0, a2 runs m3.0`},
		{"tasks are spread over nodes", chain(2), cluster, `
			add a1 b1 b2 => b2 runs m0.0, a1 runs m1.0
			wait 50ms => release b1`},
		{"a retry holds out for another node, for a while", chain(1), cluster, `
			add a1 => a1 runs m0.0
			fail a1
			demand => {2 map[] [a]}
			add b1 => b1 runs m0.1
			wait 50ms => release a1
			fail b1
			wait 500ms => b1 runs m0.2
			die b1 => release b1
			add c1 => c1 runs m0.3
			die c1 => release c1, error: m task 0 failed 4 times: out of memory`},
		{"a retry outwaits the tasks of other nodes", chain(3), cluster, `
			add a1 b1 => b1 runs m0.0, a1 runs m1.0
			wait 2s
			succeed b1 => b1 runs m2.0
			fail a1
			wait 2s
			succeed b1 => b1 runs m1.1`},
		{"a consumer that waits makes way for a retry", chain(1, 1), cluster, `
			add a1 b1 => b1 runs m0.0, a1 runs n0.0
			fail b1 => cancel a1
			fail a1 => a1 runs m0.1, b1 runs n0.1`},
		{"a permanent error ends the job", chain(9), cluster, `
			add a1 => a1 runs m0.0
			permanent a1 => error: task failed`},
		{"a node on which tasks fail is avoided, but not a second of four", chain(9), cluster, `
			add a1 => a1 runs m0.0
			fail a1 => a1 runs m1.0
			fail a1 => a1 runs m2.0
			fail a1
			add b1 => b1 runs m0.1
			wait 1s => release a1
			fail b1 => b1 runs m1.1
			fail b1 => b1 runs m2.1
			fail b1 => b1 runs m3.0
			wait 1s
			demand => {9 map[] [a]}`},
		{"only a death counts against a task", chain(1), dag.Options{MaxAttempts: 1}, `
			add a1 => a1 runs m0.0
			cut a1
			preempt a1 => release a1
			add a2 => a2 runs m0.1
			cut a2
			wait 2s => release a2
			add a3 => a3 runs m0.2
			restart a => release a3
			counts => 0 failed 3 killed 0 speculative 0 rerun
			add a4 => a4 runs m0.3
			cut a4
			die a4 => release a4, error: m task 0 failed: out of memory`},
		{"workers that never start fail the job", chain(1), cluster, `
			grant a1
			wait 3s
			demand => {2 map[] [a]}
			die a1 => release a1
			die a2
			die a3
			die a4
			wait 1s => error: 4 workers in a row did not start: out of memory`},
		{"a reclaimed worker goes when that wastes nothing", chain(1, 2), cluster, `
			add a1 b1 => b1 runs m0.0, a1 runs n0.0
			reclaim a1 => release a1
			reclaim b1
			succeed b1 => release b1
			demand => {2 map[] []}`},
		{"consumers start early, and make way for a producer", chain(2, 2), cluster, `
			add a1 b1 => b1 runs m0.0, a1 runs m1.0
			succeed a1 => a1 runs n0.0
			demand => {2 map[] []}
			preempt b1 => release b1, cancel a1
			fail a1 => a1 runs m0.1
			add b2 => b2 runs n0.1
			succeed a1 => show b2 1 true, a1 runs n1.0
			counts => 0 failed 2 killed 0 speculative 0 rerun`},
		{"an early consumer keeps its worker once its input is complete", chain(1, 9), cluster, `
			add a1 b1 => b1 runs m0.0, a1 runs n0.0
			succeed b1 => show a1 1 true, b1 runs n1.0`},
		{"a consumer that ends before its input does has failed", chain(1, 1), dag.Options{SlowStart: true, MaxAttempts: 1}, `
			add a1 b1 => b1 runs m0.0, a1 runs n0.0
			succeed a1 => refused, error: n task 0 failed: it ended before its input was complete`},
		{"a broadcast is finished before it is read, and kept while a loss could need it", broadcast, cluster, `
			add a1 b1 => b1 runs m0.0
			succeed b1 => b1 runs n0.0, a1 runs o0.0
			succeed b1 => show a1 1 true
			succeed a1 => free n@b, forget m, done`},
		{"a silent worker is raced, even in a stage of one task", chain(1, 1), cluster, `
			add a1 b1 => b1 runs m0.0, a1 runs n0.0
			mute b1
			wait 3s => cancel a1
			fail a1 => a1 runs m0.1
			succeed a1 => cancel b1, a1 runs n0.1
			wait 3s => release b1`},
		{"no one waits for a silent worker to make room", chain(2, 2), cluster, `
			add a1 b1 c1 => c1 runs m0.0, b1 runs m1.0, a1 runs n0.0
			mute c1
			wait 3s => cancel a1
			fail a1 => a1 runs m0.1
			succeed a1 => cancel c1, a1 runs n0.1
			preempt b1 => release b1, cancel a1`},
		{"a straggler is raced once, and the first success wins", chain(2), cluster, `
			add a1 b1 => b1 runs m0.0, a1 runs m1.0
			progress a1 0.1
			wait 1s
			succeed b1
			wait 2s => release b1
			demand => {2 map[] [a]}
			add c1 => c1 runs m1.1
			fail c1
			wait 20s => release c1
			demand => {1 map[] []}
			succeed a1 => done`},
		{"a slow task that will soon finish is not raced", chain(2), cluster, `
			add a1 b1 => b1 runs m0.0, a1 runs m1.0
			wait 2s
			succeed b1
			progress a1 0.5
			wait 5s => release b1
			demand => {1 map[] []}`},
		{"a master that was paused doubts no one", chain(1), cluster, `
			add a1 => a1 runs m0.0
			pause
			demand => {1 map[] []}`},
		{"without speculation, a silent worker is given a minute", chain(1), dag.Options{}, `
			add a1 => a1 runs m0.0
			mute a1
			wait 59s
			demand => {1 map[] [a]}
			wait 1s => release a1
			counts => 1 failed 0 killed 0 speculative 0 rerun`},
		{"a depot is lost once, however many readers say so", chain(1, 2), dag.Options{}, `
			add a1 b1 => b1 runs m0.0
			succeed b1 => b1 runs n0.0, a1 runs n1.0
			unreadable b1 b 0 1 => free m@b, b1 runs m0.1
			succeed b1 => again, b1 runs n0.1
			unreadable a1 b 0 1 => a1 runs n1.1
			counts => 0 failed 2 killed 0 speculative 1 rerun`},
		{"a loss reaches back through freed stages", chain(1, 1, 1), dag.Options{}, `
			add a1 => a1 runs m0.0
			succeed a1 => a1 runs n0.0
			succeed a1 => free m@a, a1 runs o0.0
			lose a => release a1
			add b1 => b1 runs m0.1
			succeed b1 => again, b1 runs n0.1
			succeed b1 => again, free m@b, b1 runs o0.1`},
		{"a rerun stops when its readers finish without it", chain(1, 1), dag.Options{}, `
			add a1 => a1 runs m0.0
			reclaim a1
			succeed a1 => release a1
			add b1 c1 => c1 runs n0.0
			lose a => b1 runs m0.1
			succeed c1 => cancel b1, free m@b, done`},
		{"a file with one replica is written again, and what stalls is retried", chain(2), dag.Options{FragileOutput: true}, `
			add a1 b1 => b1 runs m0.0, a1 runs m1.0
			succeed b1
			wait 10s => release b1
			lose b
			wait 50ms => cancel a1
			fail a1 => a1 runs m1.1
			wait 10s
			succeed a1 => a1 runs m0.1
			succeed a1 => again, done`},
	} {
		t.Run(tt.name, func(t *testing.T) { play(t, tt.graph, tt.options, tt.script) })
	}
}

func TestNoMisfortuneRepeatsForEver(t *testing.T) {
	for want, strike := range map[string]func(*dag.Job, dag.Run){
		"m task 0 was interrupted over 50 times": func(job *dag.Job, run dag.Run) { job.Withdrawn(run.Worker, errTask) },
		"the output of m task 0 was lost 10 times": func(job *dag.Job, run dag.Run) {
			job.Succeed(run.Worker)
			job.LoseOutput("a", errTask)
		},
	} {
		job, _ := dag.Start(chain(1, 1), dag.Options{})
		job.SetNodes([]dag.Node{{ID: "a"}})
		for i := 0; i < 100 && !job.Done(); i++ {
			job.AddWorker(fmt.Sprint(i), "a")
			job.Ready(fmt.Sprint(i))
			for _, action := range job.Decide() {
				if run, ok := action.(dag.Run); ok {
					strike(job, run)
				}
			}
		}
		if err := job.Err(); !errors.Is(err, errTask) || !strings.Contains(err.Error(), want) {
			t.Errorf("err = %v, want %q", err, want)
		}
	}
}

func TestBadJobsAreRefused(t *testing.T) {
	for _, tt := range []struct {
		want    string
		stages  []dag.Stage
		options dag.Options
	}{
		{want: "no stages"},
		{want: "has 2001 stages", stages: make([]dag.Stage, dag.MaxStages+1)},
		{want: "has 0 tasks", stages: []dag.Stage{{}}},
		{want: "has 1000001 tasks", stages: []dag.Stage{{Tasks: dag.MaxTasks + 1}}},
		{want: "does not come before", stages: []dag.Stage{{Tasks: 1, Inputs: []dag.Edge{{From: 0}}}}},
		{want: `by "pigeon"`, stages: []dag.Stage{{Tasks: 1}, {Tasks: 1, Inputs: []dag.Edge{{Kind: "pigeon"}}}}},
		{"-1 times", chain(1).Stages, dag.Options{MaxAttempts: -1}},
		{want: "places for 2", stages: []dag.Stage{{Tasks: 1, Near: [][]int32{{}, {}}}}},
		{want: "on node 0 of 0", stages: []dag.Stage{{Tasks: 1, Near: [][]int32{{0}}}}},
	} {
		if _, err := dag.Start(dag.Graph{Stages: tt.stages}, tt.options); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("err = %v, want %q", err, tt.want)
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
