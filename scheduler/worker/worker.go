// Package worker is the life of a container that runs a job's tasks.
//
// It connects to the job's master, and runs one attempt after another in the
// same memory until the master hangs up. It keeps nothing that the job needs:
// map output goes to the node, and everything else to the master.
package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/blockstore/vfs"
	"github.com/sluice/sluice/net/auth"
	"github.com/sluice/sluice/scheduler/budget"
	"github.com/sluice/sluice/scheduler/container"
	"github.com/sluice/sluice/scheduler/protocol"
	"github.com/sluice/sluice/scheduler/report"
	"github.com/sluice/sluice/scheduler/task"
	"github.com/sluice/sluice/shuffle"
	"github.com/sluice/sluice/shuffle/exchange"
)

// A Program is the code of a job's stages, and the memory that it runs in.
type Program struct {
	Operators   []task.Operator      // by stage
	Shuffles    map[int]shuffle.Spec // by producing stage
	Compression shuffle.Compression
	Share
}

// A Share is one worker's part of a job's budget.
type Share struct {
	Arena, SortBuffer int64
	Nodes             int // over which the map output is spread
}

// A Builder makes the program that a plan describes, on the given files.
type Builder func(*protocol.Plan, vfs.Cluster) (Program, error)

type worker struct {
	env     *container.Env
	plan    *protocol.Plan
	program Program
	cluster vfs.Cluster
	master  protocol.Master_WorkClient

	memory     *direct.Region
	queue      direct.Queue
	exchange   *exchange.Client
	broadcasts map[int][][]byte // by stage

	reported traffic
}

// Run works until the master has no more use for it, or ctx ends.
func Run(ctx context.Context, env *container.Env, build Builder) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	access, fs, err := env.Dial(ctx)
	if err != nil {
		return err
	}
	defer fs.Close() //nolint:errcheck // each attempt has closed its own files
	conn, err := grpc.NewClient("passthrough:///"+env.MasterAddress, grpc.WithNoProxy(),
		grpc.WithTransportCredentials(credentials.NewTLS(access.Identity.ClientTLS(auth.Job, env.EpochName()))),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(protocol.MaxMessage)),
		grpc.WithStaticStreamWindowSize(4<<20), grpc.WithStaticConnWindowSize(4<<20))
	if err != nil {
		return err
	}
	defer conn.Close() //nolint:errcheck // the master has all that it will use
	conn.Connect()     // while the program is built

	w := &worker{env: env, cluster: vfs.Cluster{Client: fs}, broadcasts: map[int][][]byte{}}
	ready := &protocol.Ready{
		Container: env.Container, Node: env.Node.GetId(), Incarnation: env.Node.GetIncarnation(),
		Pid: int64(os.Getpid()), CpuNanos: int64(budget.CPUTime()),
	}
	if err := w.prepare(build, access.Dialer); err != nil {
		ready.Failure = report.Clip(err.Error())
	} else {
		defer w.memory.Free()
		defer w.exchange.Close()
		ready.Disks = w.disks(ctx)
	}
	if w.master, err = protocol.NewMasterClient(conn).Work(ctx); err != nil {
		return fmt.Errorf("reach the job's master at %s: %w", env.MasterAddress, err)
	}
	w.send(&protocol.WorkerEvent{Body: &protocol.WorkerEvent_Ready{Ready: ready}})
	if ready.Failure != "" {
		_, _ = w.master.Recv() // hanging up first might lose the message
		return errors.New(ready.Failure)
	}
	defer budget.TuneRuntime(1 + direct.QueueDepth/2)()
	return w.serve(ctx)
}

func (w *worker) prepare(build Builder, dialer auth.Dialer) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("making the job panicked: %v", cause)
		}
	}()
	if w.plan, err = w.env.Plan(); err != nil {
		return err
	}
	if w.program, err = build(w.plan, w.cluster); err != nil {
		return err
	}
	if arena := w.program.Arena; arena < direct.Align || arena > w.env.Resources.GetMemory() {
		return fmt.Errorf("the job's plan gives a task %d bytes of a container's %d", arena, w.env.Resources.GetMemory())
	}
	if w.memory, err = direct.NewRegion(int(w.program.Arena)); err != nil {
		return err
	}
	w.queue.Meter.SetCores(1)
	w.queue.Meter.CoresIdle = budget.HasIdleCores
	w.exchange = exchange.NewClient(exchange.ClientOptions{
		Credentials: exchange.Credentials{Epoch: w.env.EpochName(), Secret: w.env.ShuffleSecret, Dialer: dialer},
		Home:        w.env.Node.GetShuffleAddress(), HomeNode: w.env.Node.GetId(), Server: w.env.Shuffle,
		Config: shuffle.Config{
			SortBuffer: int(w.program.SortBuffer), MaxRecord: budget.MaxRecord(w.program.Arena),
			Compression: w.program.Compression, Queue: &w.queue,
		},
	})
	return nil
}

// send leaves it to the receiving side to notice that the stream has ended.
func (w *worker) send(event *protocol.WorkerEvent) { _ = w.master.Send(event) }

// serve returns once the stream has ended, and the last attempt with it.
func (w *worker) serve(ctx context.Context) error {
	const progressPeriod = 250 * time.Millisecond
	orders, hungUp := w.receive(ctx)
	ticker := time.NewTicker(progressPeriod)
	defer ticker.Stop()
	var running *attempt
	ended := make(chan *protocol.TaskEnd, 1)
	for {
		select {
		case order := <-orders:
			switch {
			case order.GetAssignment() != nil && running == nil:
				running = w.start(ctx, order.GetAssignment(), ended)
			case running != nil:
				running.obey(order)
			}
		case end := <-ended:
			running = nil
			w.send(&protocol.WorkerEvent{Body: &protocol.WorkerEvent_End{End: end}})
		case <-ticker.C:
			// An idle worker speaks too: a large assignment may be long on its way.
			progress := new(protocol.TaskProgress)
			if running != nil {
				progress = running.report()
			}
			w.send(&protocol.WorkerEvent{Body: &protocol.WorkerEvent_Progress{Progress: progress}})
		case err := <-hungUp:
			return w.part(ctx, running, ended, err)
		}
	}
}

func (w *worker) part(ctx context.Context, running *attempt, ended <-chan *protocol.TaskEnd, err error) error {
	if running == nil || errors.Is(err, io.EOF) || ctx.Err() != nil {
		err = nil
	} else {
		err = fmt.Errorf("lost the job's master: %w", err)
	}
	if running != nil {
		running.cancel(errCanceled)
		<-ended
	}
	return err
}

func (w *worker) receive(ctx context.Context) (<-chan *protocol.WorkerOrder, <-chan error) {
	orders, hungUp := make(chan *protocol.WorkerOrder), make(chan error, 1)
	go func() {
		for {
			order, err := w.master.Recv()
			if err != nil {
				hungUp <- err
				return
			}
			select {
			case orders <- order:
			case <-ctx.Done():
			}
		}
	}()
	return orders, hungUp
}
