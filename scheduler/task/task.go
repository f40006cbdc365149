// Package task runs one attempt at one task.
//
// An upper layer supplies the code as an [Operator], and whoever hosts the
// attempt supplies its memory, inputs and outputs as an [Env]. [Run] turns
// whatever the operator does, a panic included, into a [Result] or one error.
package task

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"sync/atomic"
	"syscall"

	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/blockstore/vfs"
	"github.com/sluice/sluice/net/hadoop"
	"github.com/sluice/sluice/scheduler/dag"
	"github.com/sluice/sluice/scheduler/timeline"
	"github.com/sluice/sluice/shuffle"
)

// An Operator is the code of a stage. It stops using the task's memory, and
// closes what it opened, before it returns or panics.
type Operator func(ctx context.Context, t *Task) error

// An Env is what a host gives an attempt.
type Env struct {
	Attempt dag.Attempt

	// Stage is the name of the attempt's stage, which has that many Tasks.
	Stage string
	Tasks int

	// Arena is all the memory that the attempt may hold records in.
	Arena direct.Arena
	// MaxRecord is the size of the largest record that it must accept.
	MaxRecord int

	Queue *direct.Queue
	Node  *shuffle.Node

	// Shuffles and Broadcasts hold the stage's input edges, by producing stage.
	// A broadcast has the payload of each of that stage's tasks. Those that other
	// stages read stay among them for as long as one of those needs them.
	Shuffles   map[int]shuffle.Fetcher
	Broadcasts map[int][][]byte

	// Store takes the output of a stage that feeds a shuffle.
	Store *shuffle.Store
	// OutputPath is where a stage that writes files creates this attempt's. It
	// is zero in other stages.
	OutputPath vfs.Path

	Progress *Progress

	// Job is the job's ID on a cluster, Dir the directory of its side files, and
	// Log the place for what users' commands print.
	Job, Dir string
	Log      io.Writer
}

// A Result is what a successful attempt reports.
type Result struct {
	InputRecords, InputBytes   int64
	OutputRecords, OutputBytes int64
	Counters                   map[string]int64

	// Payload is broadcast to later stages, or returned to the job's caller.
	Payload []byte
}

// A Task is a running attempt. Its operator fills in the Result.
type Task struct {
	Env
	Result
}

// Progress is how far an attempt has come, and what it has spent its time on. It
// is safe for concurrent use.
type Progress struct {
	timeline.Clock

	bits   atomic.Uint64
	status atomic.Pointer[string]
}

// SetStatus records what the attempt says of itself.
func (p *Progress) SetStatus(text string) { p.status.Store(&text) }

// Status returns the latest text.
func (p *Progress) Status() string { return *cmp.Or(p.status.Load(), new(string)) }

// Set records a fraction from zero to one.
func (p *Progress) Set(fraction float64) { p.bits.Store(math.Float64bits(min(fraction, 1))) }

// Get returns the latest fraction.
func (p *Progress) Get() float64 { return math.Float64frombits(p.bits.Load()) }

type abort struct{ err error }

// Abort ends the calling operator with err. It spares code that runs for every
// record from passing errors up through users' functions.
func Abort(err error) { panic(abort{err}) }

// Run runs an attempt to its end.
func Run(ctx context.Context, operator Operator, env Env) (Result, error) {
	env.Queue.Meter.Enter()
	defer env.Queue.Meter.Leave()

	// A goroutine of its own lets the attempt end by runtime.Goexit too.
	t := &Task{Env: env}
	done := make(chan error)
	go func() {
		err := errors.New("the task's goroutine exited")
		defer func() {
			switch cause := recover().(type) {
			case nil:
			case abort:
				err = cause.err
			default:
				err = fmt.Errorf("panic: %v%s", cause, panicSite())
			}
			done <- err
		}()
		err = operator(ctx, t)
	}()
	if err := <-done; err != nil {
		return Result{}, classify(err)
	}
	return t.Result, nil
}

// classify marks the errors that no retry can cure.
func classify(err error) error {
	switch {
	case errors.Is(err, syscall.EDQUOT) && hadoop.ClassOf(err) != "": // the NameNode has named the quota, and what to do
		return dag.Permanent(err)
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return dag.Permanent(fmt.Errorf("the disk is full: %w; free some space or use another disk", err))
	case errors.Is(err, shuffle.ErrNoScratch), errors.Is(err, shuffle.ErrRecordTooLarge):
		return dag.Permanent(err)
	}
	return err
}
