package dag

// A shelving is where one stage's input lies among one node's disks. A disk that no
// map reads is idle, and chance alone leaves about a third of them so.
type shelving struct {
	disks   map[int32]uint8 // by task
	readers [256]uint16     // by disk, the attempts that run on the node
}

// SetDisks says which disk of a worker's node holds each of some tasks' input. The
// first word on a node stands, and one that makes no sense is ignored.
func (j *Job) SetDisks(worker string, stage int, tasks []int32, disks []uint8) {
	w := j.workers[worker]
	if w == nil || stage < 0 || stage >= len(j.stages) || len(tasks) != len(disks) || len(tasks) > j.stages[stage].Tasks {
		return
	}
	s := j.stages[stage]
	if s.shelvings == nil {
		s.shelvings = map[*node]*shelving{}
	} else if s.shelvings[w.node] != nil {
		return
	}
	known := &shelving{disks: make(map[int32]uint8, len(tasks))}
	for i, task := range tasks {
		known.disks[task] = disks[i]
	}
	s.shelvings[w.node] = known
}

// crowd returns how many attempts read a disk.
func (s *shelving) crowd(disk uint8) int {
	if s == nil {
		return 0
	}
	return int(s.readers[disk])
}

// enter counts a reader of a task's input, and returns the count to take it from
// when it ends. That is nil if the disk is not known.
func (s *shelving) enter(task int) *uint16 {
	if s == nil {
		return nil
	}
	disk, known := s.disks[int32(task)]
	if !known {
		return nil
	}
	s.readers[disk]++
	return &s.readers[disk]
}
