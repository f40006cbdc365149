package master

import (
	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/scheduler/protocol"
)

// A view says where a stage's map output is. It names every node and goes to every
// reducer, so it is encoded once, in each of the two ways that an [order] has it.
type view struct {
	version         int
	alone, assigned []byte
}

// view returns a stage's current one.
func (m *master) view(stage int) *view {
	s, version := &m.stages[stage], m.job.ViewVersion(stage)
	if s.view != nil && s.view.version == version {
		return s.view
	}
	depots, complete := m.job.View(stage)
	message := &protocol.View{Stage: int32(stage), Complete: complete, Depots: make([]*protocol.Depot, len(depots))}
	for i, d := range depots {
		message.Depots[i] = &protocol.Depot{
			Node: d.Node, Address: m.nodes[d.Node].ShuffleAddress, Stage: int32(stage), Generation: d.Generation, Tasks: int32(d.Tasks),
		}
	}
	s.view = &view{version, encode(viewOrder(message)), encode(assignmentOrder(&protocol.Assignment{Views: []*protocol.View{message}}))}
	return s.view
}

// show sends a running attempt a stage's current view.
func (m *master) show(worker string, stage int) {
	m.workers[worker].send(order{viewOrder(&protocol.View{Stage: int32(stage)}), [][]byte{m.view(stage).alone}})
}

func viewOrder(view *protocol.View) *protocol.WorkerOrder {
	return &protocol.WorkerOrder{Body: &protocol.WorkerOrder_View{View: view}}
}

func assignmentOrder(assignment *protocol.Assignment) *protocol.WorkerOrder {
	return &protocol.WorkerOrder{Body: &protocol.WorkerOrder_Assignment{Assignment: assignment}}
}

// encode cannot fail: all text in an order has come in another message.
func encode(message *protocol.WorkerOrder) []byte {
	encoded, _ := proto.Marshal(message)
	return encoded
}
