package dag

import "math"

// A queue holds a stage's waiting tasks, in order and by where their input is.
// A task that is taken stays in the other lists until it is met there.
type queue struct {
	length int
	queued []bool // by task
	all    []int32

	near     [][]int32 // by task, as in the Stage; nil if there is no such input
	backlogs []backlog // by holder
}

// A backlog is the waiting tasks whose input one node holds.
type backlog struct {
	length int
	tasks  []int32
	// Those of the first tasks, which are weighed again and again. On a large cluster
	// each look in the node's shelving would miss the cache.
	disks []uint8
}

// disk returns that of one of the backlog's tasks, or zero if it is not known.
func (b *backlog) disk(i int, s *shelving) uint8 {
	switch {
	case s == nil:
		return 0
	case i < len(b.disks):
		return b.disks[i]
	}
	return s.disks[b.tasks[i]]
}

// newQueue returns a queue that holds every task. Those that read a cluster's files
// are scattered: neighbours share a block, and would all wait for its one disk.
func newQueue(tasks int, near [][]int32, holders int) queue {
	q := queue{queued: make([]bool, tasks), all: make([]int32, 0, tasks)}
	step := 1
	if len(near) > 0 {
		q.near, q.backlogs, step = near, make([]backlog, holders), stride(tasks)
	}
	for i := range tasks {
		q.push(i * step % tasks)
	}
	return q
}

// stride returns a step that visits each of n places once. It is near n over the
// golden ratio, which spreads any few consecutive visits evenly.
func stride(n int) int {
	for step := int(math.Round(float64(n) / math.Phi)); ; step++ {
		a, b := n, step
		for b > 0 {
			a, b = b, a%b
		}
		if a == 1 {
			return step
		}
	}
}

func (q *queue) holders(task int) []int32 {
	if q.near == nil {
		return nil
	}
	return q.near[task]
}

func (q *queue) push(task int) {
	q.queued[task] = true
	q.length++
	q.all = append(q.all, int32(task))
	for _, holder := range q.holders(task) {
		b := &q.backlogs[holder]
		b.length++
		b.tasks = append(b.tasks, int32(task))
	}
}

func (q *queue) remove(task int) {
	q.queued[task] = false
	q.length--
	for _, holder := range q.holders(task) {
		q.backlogs[holder].length--
	}
}

// first returns the first task of a queue that is not empty.
func (q *queue) first() int {
	for !q.queued[q.all[0]] {
		q.all = q.all[1:]
	}
	return int(q.all[0])
}

// backlog counts the waiting tasks whose input is on n.
func (q *queue) backlog(n *node) int {
	if q.near == nil || n.holder < 0 {
		return 0
	}
	return q.backlogs[n.holder].length
}

// best returns a task of a node that has a backlog. Of the first few it takes one
// whose disk has the fewest readers, and of those the one whose other holders have
// the most to do. So all nodes run out of local work together, and few tasks are
// left to run elsewhere.
func (q *queue) best(n *node, disks *shelving) (task int) {
	const few, amongDisks = 16, 64
	choices := few
	if disks != nil {
		choices = amongDisks
	}
	b := &q.backlogs[n.holder]
	var front [amongDisks]int32
	var frontDisks [amongDisks]uint8
	found, passed, most, fewest := 0, 0, -1, math.MaxInt
	for ; passed < len(b.tasks) && found < choices; passed++ {
		candidate := b.tasks[passed]
		if !q.queued[candidate] {
			continue
		}
		disk := b.disk(passed, disks)
		front[found], frontDisks[found] = candidate, disk
		found++
		crowd := disks.crowd(disk)
		if crowd > fewest {
			continue
		}
		elsewhere := math.MaxInt
		for _, holder := range q.near[candidate] {
			if int(holder) != n.holder {
				elsewhere = min(elsewhere, q.backlogs[holder].length)
			}
		}
		if crowd < fewest || elsewhere > most {
			task, most, fewest = int(candidate), elsewhere, crowd
		}
	}
	b.tasks = b.tasks[passed-found:]
	copy(b.tasks, front[:found])
	if disks != nil {
		b.disks = append(b.disks[:0], frontDisks[:found]...)
	}
	return task
}
