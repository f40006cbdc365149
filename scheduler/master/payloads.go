package master

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/scheduler/protocol"
)

// payloads holds what a stage's tasks broadcast or return. It keeps each task's
// first, since a task that is rerun must see what the
// others saw.
type payloads struct {
	byTask  [][]byte
	size    int
	encoded []byte // takes the place of byTask once it has been broadcast
}

func (s *stage) keep(task int, payload []byte) error {
	p := s.payloads
	if p.size += len(payload); p.size > protocol.MaxPayloads {
		return tooMuchPayload("stage " + s.Name)
	}
	if p.byTask == nil {
		p.byTask = make([][]byte, s.Tasks)
	}
	p.byTask[task] = payload
	return nil
}

func tooMuchPayload(who string) error {
	return fmt.Errorf("%s broadcasts or returns over %d MiB; join by a shuffle, or write the result to a directory", who, protocol.MaxPayloads>>20)
}

// broadcast returns a finished stage's payloads as part of an [order].
func (m *master) broadcast(stage int) []byte {
	p := m.stages[stage].payloads
	if p.encoded == nil {
		assignment := &protocol.Assignment{Broadcasts: []*protocol.Broadcast{{Stage: int32(stage), Payloads: p.byTask}}}
		p.encoded, p.byTask = encode(assignmentOrder(assignment)), nil
	}
	return p.encoded
}

// shed returns the broadcasts that a worker should drop, and counts them as dropped.
// It keeps small ones that a loss could need again, when all workers would want them at once.
func (m *master) shed(w *worker) (stages []int32) {
	room := protocol.MaxSpareBroadcasts
	w.broadcasts = slices.DeleteFunc(w.broadcasts, func(from int) bool {
		if m.job.Listeners(from) > 0 {
			return false
		}
		if p := m.stages[from].payloads; p != nil && len(p.encoded) <= room {
			room -= len(p.encoded)
			return false
		}
		stages = append(stages, int32(from))
		return true
	})
	return stages
}

func (m *master) packResult() (*protocol.File, error) {
	content, _ := proto.Marshal(&protocol.Payloads{Payloads: m.stages[len(m.stages)-1].payloads.byTask}) // it holds no text
	file, err := m.manager.Pack(m.env.Job.Id).Bytes(m.ctx, fmt.Sprint("result-", m.env.Epoch), content)
	if err != nil {
		return nil, fmt.Errorf("store the job's result: %w", err)
	}
	return file, nil
}
