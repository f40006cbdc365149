package mapreduce

// An allowance is the bytes that the functions of a job that [Job.KeepsState] may hold:
// in each task, and in all of a worker's broadcasts. Each comes from a quarter of the
// memory, of which half is for garbage.
type allowance struct{ Task, Shared int }

// allowHere sets the allowance of a job in this process.
func (p *planner) allowHere() error {
	quarter := p.budget.Memory / 4
	perTask := quarter / int64(p.budget.Workers)
	p.allowance = allowance{int(perTask / 2), int(quarter / 2)}
	return p.reserveHeap(p.ifBroadcasts(quarter), perTask)
}

// allowInContainers sets the allowance of a job whose containers have the given memory.
func (p *planner) allowInContainers(memory int64, userCode bool) {
	quarter := memory / 4
	if userCode {
		quarter /= 2 // it comes from the half that the process has for itself
	} else {
		p.heapOnce, p.heapPerTask = p.heapOnce+p.ifBroadcasts(quarter), p.heapPerTask+quarter
	}
	p.allowance = allowance{int(quarter / 2), int(quarter / 2)}
}

func (p *planner) ifBroadcasts(bytes int64) int64 { return bytes * int64(min(len(p.broadcasts), 1)) }
