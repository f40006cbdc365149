package dag

import (
	"fmt"
	"slices"
	"time"
)

// maxLosses is how often a task's output may be lost.
const maxLosses = 10

// A Depot is one node's part of a stage's map output. Once it is lost or freed,
// its generation is never used again.
type Depot struct {
	Node       string
	Stage      int
	Generation uint32
	Tasks      int
}

// A depot of a fragile stage stands for files, and has no generation.
type depot struct {
	node       *node
	stage      *stage
	generation uint32
	tasks      []int32
}

func (d *depot) public() Depot { return Depot{d.node.ID, d.stage.index, d.generation, len(d.tasks)} }

func (j *Job) depot(s *stage, n *node) *depot {
	d := n.depots[s]
	if d == nil {
		d = &depot{node: n, stage: s}
		if !s.fragile {
			j.generations++
			d.generation = j.generations
		}
		n.depots[s] = d
		s.depots = append(s.depots, d)
	}
	return d
}

func (j *Job) free(d *depot) {
	delete(d.node.depots, d.stage)
	if d.node.live && d.generation != 0 {
		j.do(Free{d.public()})
	}
}

// lose gives up some depots of one node, and queues their tasks again.
//
// A reader that has had complete views runs on, as it may have copied all that it
// needs. One that has not starts over, and so never sees a task in two places.
func (j *Job) lose(depots []*depot, cause error) {
	for _, d := range depots {
		s := d.stage
		j.free(d)
		s.depots = slices.DeleteFunc(s.depots, func(other *depot) bool { return other == d })
		for _, w := range j.roster {
			switch a := w.attempt; {
			case a == nil || a.void:
			case a.depot == d:
				j.interrupt(a, cause)
			case a.early && len(d.tasks) > 0 && slices.Contains(a.stage.shuffles, s):
				j.postpone(a)
			}
		}
		if len(d.tasks) > 0 {
			s.renewView()
			j.notice("the output of %d %s tasks on node %s is lost: %v", len(d.tasks), s.Name, d.node.ID, cause)
		}
		s.held -= len(d.tasks)
		for _, index := range d.tasks {
			j.enqueue(s, int(index))
			t := &s.tasks[index]
			if t.losses++; t.losses == maxLosses {
				j.Abort(fmt.Errorf("the output of %s task %d was lost %d times, and last because %w", s.Name, index, maxLosses, cause))
			}
		}
	}
	j.mishap(depots[0].node, "its output keeps being lost")
	j.replan()
}

// View says where a stage's map output is, and whether that is all of it.
func (j *Job) View(stage int) (depots []Depot, complete bool) {
	s := j.stages[stage]
	depots = make([]Depot, 0, len(s.depots))
	for _, d := range s.depots {
		if len(d.tasks) > 0 {
			depots = append(depots, d.public())
		}
	}
	return depots, s.complete()
}

// ViewVersion lets a caller make one message of a stage's [Job.View], and give it to
// all attempts until the version changes. That happens at once when the view loses
// something or becomes complete, and only now and then as it grows.
func (j *Job) ViewVersion(stage int) int { return j.stages[stage].version }

func (s *stage) renewView() { s.version, s.grown = s.version+1, false }

// showViews brings the early attempts up to date: at once when a stage is
// complete, and otherwise the less often the more there is to tell.
func (j *Job) showViews() {
	if len(j.early) == 0 || j.now < j.nextViews {
		return
	}
	j.nextViews = j.now + 50*time.Millisecond
	j.early = slices.DeleteFunc(j.early, func(a *attempt) bool {
		if a.void {
			return true
		}
		for i, input := range a.stage.shuffles {
			if input.grown {
				input.renewView()
			}
			if a.shown[i] != input.version {
				a.shown[i] = input.version
				j.nextViews += time.Duration(len(input.depots)) * time.Microsecond
				j.do(Show{a.worker.id, input.index})
			}
		}
		a.early, a.began, a.advanced = !a.stage.ready, j.now, j.now
		return !a.early
	})
}
