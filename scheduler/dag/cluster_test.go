package dag_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/sluice/sluice/scheduler/dag"
)

type fataler interface{ Fatalf(string, ...any) }

// A cluster simulates all that is around a job, and checks what the job does.
type cluster struct {
	t       fataler
	random  *rand.Rand
	graph   dag.Graph
	options dag.Options
	job     *dag.Job
	now     time.Duration

	slots    int                  // of each node
	duration func() time.Duration // of an attempt
	nodes    []dag.Node
	workers  []*simWorker
	launched int

	depots    map[uint32]*simDepot // by generation
	files     map[int]dag.Node     // where each of the last stage's tasks wrote
	succeeded []map[int]bool
	forgotten map[int]bool
	started   map[dag.Attempt]bool
	editions  map[[2]int]simView // by stage and version, the first view, which a master sends again
	local     int
}

type simDepot struct {
	node           dag.Node
	tasks          []int
	freed, damaged bool
}

type simWorker struct {
	id                string
	node              dag.Node
	readyAt, resumeAt time.Duration
	ready, gone       bool

	run         *dag.Run
	canceled    bool
	total, left time.Duration
	views       map[int]simView
}

type simView struct {
	depots   []dag.Depot
	complete bool
}

// within reports whether the depots have all that the view has.
func (v simView) within(depots []dag.Depot) bool {
	for _, old := range v.depots {
		if !slices.ContainsFunc(depots, func(d dag.Depot) bool { return d.Generation == old.Generation && d.Tasks >= old.Tasks }) {
			return false
		}
	}
	return true
}

func newCluster(t fataler, random *rand.Rand, graph dag.Graph, options dag.Options, nodes, slots int) *cluster {
	graph.Stages = slices.Clone(graph.Stages)
	c := &cluster{
		t: t, random: random, graph: graph, slots: slots, editions: map[[2]int]simView{},
		depots: map[uint32]*simDepot{}, files: map[int]dag.Node{}, forgotten: map[int]bool{}, started: map[dag.Attempt]bool{},
	}
	for i := range nodes {
		c.nodes = append(c.nodes, dag.Node{ID: fmt.Sprint("n", i), Rack: fmt.Sprint(i % 4)})
		graph.Holders = append(graph.Holders, c.nodes[i].ID)
	}
	for i, stage := range graph.Stages {
		c.succeeded = append(c.succeeded, map[int]bool{})
		for task := 0; task < stage.Tasks && len(stage.Inputs) == 0; task++ {
			var holders []int32
			for len(holders) < min(3, nodes) {
				if holder := int32(random.IntN(nodes)); !slices.Contains(holders, holder) {
					holders = append(holders, holder)
				}
			}
			graph.Stages[i].Near = append(graph.Stages[i].Near, holders)
		}
	}
	var err error
	if c.job, err = dag.Start(graph, options); err != nil {
		t.Fatalf("%v", err)
	}
	c.options = options
	c.job.SetNodes(c.nodes)
	return c
}

// step lets one tick pass.
func (c *cluster) step() {
	c.now += dag.TickEvery
	c.job.Advance(c.now)
	c.workers = slices.DeleteFunc(c.workers, func(w *simWorker) bool { return w.gone })
	c.grant()
	c.random.Shuffle(len(c.workers), func(a, b int) { c.workers[a], c.workers[b] = c.workers[b], c.workers[a] })
	for _, w := range c.workers {
		if !w.gone && c.now >= max(w.resumeAt, w.readyAt) {
			c.work(w)
			c.act()
		}
	}
	c.job.Tick()
	c.act()
}

// grant starts workers as a ResourceManager would: near the input, and evenly.
func (c *cluster) grant() {
	demand, used := c.job.Demand(), map[string]int{}
	for _, w := range c.workers {
		used[w.node.ID]++
	}
	for len(c.workers) < min(demand.Workers, c.slots*len(c.nodes)) {
		cost := func(n dag.Node) int {
			switch {
			case used[n.ID] == c.slots:
				return 3000
			case slices.Contains(demand.Avoid, n.ID):
				return 2000
			case demand.Near[n.ID] <= 0:
				return 1000 + used[n.ID]
			}
			return used[n.ID]
		}
		node := slices.MinFunc(c.nodes, func(a, b dag.Node) int { return cost(a) - cost(b) })
		used[node.ID]++
		demand.Near[node.ID]--
		c.launched++
		w := &simWorker{id: fmt.Sprint("w", c.launched), node: node, readyAt: c.now + time.Duration(c.random.IntN(100))*time.Millisecond}
		c.workers = append(c.workers, w)
		c.job.AddWorker(w.id, node.ID)
	}
}

func (c *cluster) work(w *simWorker) {
	switch {
	case !w.ready:
		w.ready = true
		c.job.Ready(w.id)
		return
	case w.run == nil:
		return
	case w.canceled && c.random.IntN(2) == 0: // or else it is too late to stop it
		w.run = nil
		c.job.Fail(w.id, dag.Permanent(errors.New("canceled")))
		return
	}
	for _, from := range c.graph.Stages[w.run.Stage].Sources(dag.Shuffle) {
		for _, seen := range w.views[from].depots {
			if d := c.depots[seen.Generation]; !c.readable(d) && w.left > w.total/2 { // later it has its copy
				w.run = nil
				c.job.FailToRead(w.id, seen, errors.New("gone"))
				return
			}
		}
		if !w.views[from].complete {
			c.job.Progress(w.id, 0, "")
			return
		}
	}
	if w.left -= dag.TickEvery; w.left > 0 {
		c.job.Progress(w.id, 1-w.left.Seconds()/w.total.Seconds(), "")
		return
	}
	w.run = nil
	if success, ok := c.job.Succeed(w.id); ok {
		c.commit(w, success)
	}
}

func (c *cluster) readable(d *simDepot) bool {
	return !d.freed && !d.damaged && slices.Contains(c.nodes, d.node)
}

func (c *cluster) commit(w *simWorker, s dag.Success) {
	if w.canceled || s.Again != c.succeeded[s.Stage][s.Task] {
		c.t.Fatalf("%+v was accepted; canceled: %v", s, w.canceled)
	}
	c.succeeded[s.Stage][s.Task] = true
	if s.Locality == dag.NodeLocal {
		c.local++
	}
	if d := c.depots[s.Generation]; d != nil {
		if d.freed || d.node != w.node {
			c.t.Fatalf("%+v was accepted into %+v", s, d)
		}
		d.tasks = append(d.tasks, s.Task)
	}
	if s.Stage == len(c.graph.Stages)-1 {
		c.files[s.Task] = w.node
	}
}

func (c *cluster) worker(id string) *simWorker {
	i := slices.IndexFunc(c.workers, func(w *simWorker) bool { return w.id == id && !w.gone })
	if i < 0 {
		c.t.Fatalf("there is no worker %s", id)
	}
	return c.workers[i]
}

func (c *cluster) act() {
	for _, action := range c.job.Decide() {
		switch a := action.(type) {
		case dag.Run:
			c.run(c.worker(a.Worker), a)
		case dag.Show:
			c.show(c.worker(a.Worker), a.Stage)
		case dag.Cancel:
			c.worker(a.Worker).canceled = true
		case dag.Release:
			c.worker(a.Worker).gone = true
		case dag.Free:
			c.depots[a.Generation].freed = true
		case dag.Forget:
			c.forgotten[a.Stage] = true
		}
	}
}

func (c *cluster) run(w *simWorker, run dag.Run) {
	if w.run != nil || !w.ready || c.started[run.Attempt] || run.Number > 40 {
		c.t.Fatalf("%+v cannot be given to %+v", run, w)
	}
	c.started[run.Attempt] = true
	w.run, w.canceled, w.total, w.views = &run, false, c.duration(), map[int]simView{}
	w.left = w.total
	if run.Generation != 0 && c.depots[run.Generation] == nil {
		c.depots[run.Generation] = &simDepot{node: w.node}
	}
	for _, from := range c.graph.Stages[run.Stage].Sources(dag.Broadcast) {
		if len(c.succeeded[from]) < c.graph.Stages[from].Tasks || c.forgotten[from] {
			c.t.Fatalf("%+v has no broadcast of stage %d", run, from)
		}
	}
	for _, from := range c.graph.Stages[run.Stage].Sources(dag.Shuffle) {
		c.show(w, from)
	}
}

func (c *cluster) show(w *simWorker, stage int) {
	depots, complete := c.job.View(stage)
	before, tasks := w.views[stage], map[int]bool{}
	w.views[stage] = simView{depots, complete}
	if before.complete || !before.within(depots) {
		c.t.Fatalf("%+v saw %v after %v", w.run, depots, before)
	}
	version := [2]int{stage, c.job.ViewVersion(stage)}
	if first, ok := c.editions[version]; !ok {
		c.editions[version] = w.views[stage]
	} else if first.complete != complete || !first.within(depots) {
		c.t.Fatalf("%v and %v are of one version", first, w.views[stage])
	}
	for _, seen := range depots {
		d := c.depots[seen.Generation]
		if d.freed || !slices.Contains(c.nodes, d.node) || len(d.tasks) != seen.Tasks {
			c.t.Fatalf("%+v was shown %+v, which is %+v", w.run, seen, d)
		}
		for _, task := range d.tasks {
			if tasks[task] {
				c.t.Fatalf("task %d is twice in %v", task, depots)
			}
			tasks[task] = true
		}
	}
	if complete != (len(tasks) == c.graph.Stages[stage].Tasks) {
		c.t.Fatalf("a view of %d tasks of stage %d is complete: %v", len(tasks), stage, complete)
	}
}

// strike does one bad thing.
func (c *cluster) strike() {
	if len(c.workers) == 0 {
		return
	}
	w, n := c.workers[c.random.IntN(len(c.workers))], c.random.IntN(len(c.nodes))
	if w.gone {
		return
	}
	switch c.random.IntN(11) {
	case 0:
		w.run = nil
		c.job.Fail(w.id, errTask)
	case 1:
		c.job.Died(w.id, errTask)
	case 2:
		c.job.Withdrawn(w.id, errTask)
	case 3:
		c.job.Reclaim(w.id, true)
	case 4:
		if w.ready {
			w.resumeAt = time.Hour
			c.job.CutOff(w.id)
		}
	case 5:
		w.resumeAt = max(w.resumeAt, c.now+time.Duration(1<<c.random.IntN(12))*time.Second)
	case 6:
		w.left += time.Minute
		w.total += time.Minute
	case 7:
		c.nodes[n].Incarnation++
		c.job.SetNodes(c.nodes)
	case 8:
		if len(c.nodes) > 1 {
			c.nodes = slices.Delete(c.nodes, n, n+1)
			c.job.SetNodes(c.nodes)
		}
	case 9:
		c.job.LoseOutput(c.nodes[n].ID, errTask)
	case 10:
		if d := c.depots[uint32(1+c.random.IntN(len(c.depots)+1))]; d != nil {
			d.damaged = true
		}
	}
	c.act()
}

// finish runs the job, with so many strikes, and checks that it has succeeded.
func (c *cluster) finish(strikes int) {
	for !c.job.Done() {
		if c.step(); strikes > 0 && !c.job.Done() && c.random.IntN(8) == 0 {
			strikes--
			c.strike()
		}
		if c.now > time.Hour {
			c.t.Fatalf("the job does not end, and wants %+v", c.job.Demand())
		}
	}
	if err := c.job.Err(); err != nil {
		c.t.Fatalf("the job failed: %v", err)
	}
	for i, stage := range c.graph.Stages {
		if len(c.succeeded[i]) != stage.Tasks {
			c.t.Fatalf("stage %d ended with %d of %d tasks", i, len(c.succeeded[i]), stage.Tasks)
		}
	}
	for task, node := range c.files {
		if c.options.FragileOutput && !slices.Contains(c.nodes, node) {
			c.t.Fatalf("the file of task %d was lost with %v", task, node)
		}
	}
	for _, d := range c.depots {
		if !d.freed && slices.Contains(c.nodes, d.node) {
			c.t.Fatalf("%+v was never freed", d)
		}
	}
}
