package dag_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/sluice/sluice/scheduler/dag"
)

func drawGraph(t *rapid.T) (g dag.Graph) {
	for i := range rapid.IntRange(1, 7).Draw(t, "stages") {
		stage := dag.Stage{Name: "s", Tasks: rapid.IntRange(1, 12).Draw(t, "tasks")}
		for range min(i, 3) {
			if kind := rapid.SampledFrom([]dag.EdgeKind{dag.Shuffle, dag.Shuffle, dag.Broadcast, ""}).Draw(t, "kind"); kind != "" {
				stage.Inputs = append(stage.Inputs, dag.Edge{From: i - rapid.IntRange(1, i).Draw(t, "back"), Kind: kind})
			}
		}
		g.Stages = append(g.Stages, stage)
	}
	return g
}

func between(random *rand.Rand, least, most time.Duration) func() time.Duration {
	return func() time.Duration { return least + time.Duration(random.Int64N(int64(most-least))) }
}

func TestEveryJobSurvivesAFewFaultsOfAnyKind(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const strikes = 9 // fewer than any limit on one task's misfortunes
		graph := drawGraph(t)
		for i := range uint64(5) {
			random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), i))
			c := newCluster(t, random, graph, dag.Options{
				MaxAttempts: strikes + 1, Speculate: random.IntN(4) > 0, SlowStart: random.IntN(4) > 0, FragileOutput: random.IntN(2) > 0,
			}, 1+random.IntN(6), 1+random.IntN(3))
			c.duration = between(random, time.Millisecond, time.Second)
			c.finish(strikes)
		}
	})
}

func TestAHealthyClusterRunsMapsByTheirInputAndWastesNothing(t *testing.T) {
	const nodes, slots, seeds = 20, 4, 5
	for _, maps := range []int{10, 40, 80, 200} {
		local := 0
		for seed := range uint64(seeds) {
			random := rand.New(rand.NewPCG(seed, 0))
			c := newCluster(t, random, chain(maps, 30), dag.Options{Speculate: true, SlowStart: true}, nodes, slots)
			c.duration = between(random, 2*time.Second, 6*time.Second)
			c.finish(0)
			if counts := c.job.Counts(); counts.Killed+counts.Speculative+counts.Rerun > 0 {
				t.Errorf("%d maps, seed %d: %+v", maps, seed, counts)
			}
			local += c.local
		}
		share := float64(local) / float64(seeds*maps)
		if t.Logf("%d maps: %.1f%% are node-local", maps, 100*share); share < 0.95 {
			t.Fail()
		}
	}
}

func TestMapsThatRunTogetherReadDifferentBlocks(t *testing.T) {
	const workers, blocks = 4, 8
	for perBlock := 1; perBlock <= 40; perBlock++ {
		maps := blocks * perBlock
		job, _ := dag.Start(near(chain(maps), slices.Repeat([][]int32{{0}}, maps)...), dag.Options{})
		job.SetNodes([]dag.Node{{ID: "a"}})
		for i := range workers {
			job.AddWorker(fmt.Sprint(i), "a")
			job.Ready(fmt.Sprint(i))
		}
		for running := job.Decide(); !job.Done(); running = append(running[1:], job.Decide()...) {
			read := map[int]bool{}
			for _, action := range running {
				read[action.(dag.Run).Task/perBlock] = true
			}
			if len(read) < len(running)-1 {
				t.Fatalf("with %d maps a block, these read only %d blocks: %v", perBlock, len(read), running)
			}
			job.Succeed(running[0].(dag.Run).Worker)
		}
	}
}

func TestAGrowingViewIsNotMadeAnewForEachReducerThatStartsEarly(t *testing.T) {
	const workers = 100
	job, _ := dag.Start(chain(workers, workers), dag.Options{SlowStart: true})
	job.SetNodes([]dag.Node{{ID: "a"}})
	for i := range workers {
		job.AddWorker(fmt.Sprint(i), "a")
		job.Ready(fmt.Sprint(i))
	}
	versions, shown := map[int]bool{}, 0
	for _, action := range job.Decide() {
		job.Succeed(action.(dag.Run).Worker)
		versions[job.ViewVersion(0)], shown = true, len(job.Decide())
	}
	if len(versions) > 4 || shown != workers {
		t.Errorf("the view had %d versions, and the last map's end reached %d reducers", len(versions), shown)
	}
}
