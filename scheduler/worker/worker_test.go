package worker

import (
	"context"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/scheduler/protocol"
)

// A slowMaster's first order never arrives.
type slowMaster struct {
	protocol.Master_WorkClient
	ctx   context.Context
	heard []*protocol.WorkerEvent
}

func (m *slowMaster) Send(event *protocol.WorkerEvent) error {
	m.heard = append(m.heard, event)
	return nil
}

func (m *slowMaster) Recv() (*protocol.WorkerOrder, error) {
	<-m.ctx.Done()
	return nil, io.EOF
}

func TestAWorkerSpeaksWhileItsAssignmentIsOnItsWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 1100*time.Millisecond)
		defer cancel()
		master := &slowMaster{ctx: ctx}
		err := (&worker{master: master}).serve(ctx)
		if heard := master.heard; err != nil || len(heard) != 4 || heard[0].GetProgress() == nil || heard[0].GetProgress().Attempt != nil {
			t.Fatalf("it said %v, and ended with %v", heard, err)
		}
	})
}
