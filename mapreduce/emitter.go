package mapreduce

import (
	"context"
	"io"
)

// An Attempt describes one try at a task.
type Attempt struct {
	// Job is the job's ID on a cluster, and empty elsewhere.
	Job   string
	Stage string

	// Task is one of Tasks. It and Number, the tries before, count from zero.
	Task, Tasks, Number int

	// Input is what the task reads of files.
	Input []Span

	// MaxRecord is the size of the largest record that the engine accepts.
	MaxRecord int

	// Memory is how many bytes the attempt's functions may hold at a time, and
	// SharedMemory how many all of a worker's broadcasts may. The garbage collector
	// has as much again. Both are zero unless [Job.KeepsState] is set.
	Memory, SharedMemory int

	// Dir holds the job's side files. On a cluster, Log is kept for 'sluice job logs'.
	Dir string
	Log io.Writer
}

// A Span is the bytes of a file from Start up to End. The records that begin in
// it belong to it.
type Span struct {
	File       string // in full, as a URI
	Start, End int64
}

// Attempt describes the running attempt.
func (e *Emitter[K, V]) Attempt() Attempt {
	a := e.attempt
	described := Attempt{
		Job: a.Job, Stage: a.Stage, Task: a.Attempt.Task, Tasks: a.Tasks, Number: a.Attempt.Number,
		MaxRecord: a.MaxRecord, Memory: a.allowance.Task, SharedMemory: a.allowance.Shared, Dir: a.Dir, Log: a.Log,
	}
	for _, piece := range a.split {
		described.Input = append(described.Input, Span{piece.Path.URI(), piece.Start, piece.End})
	}
	return described
}

// Context ends when the attempt's work is no longer wanted.
func (e *Emitter[K, V]) Context() context.Context { return e.attempt.ctx }

// Wanted reports whether more records would be of use: the attempt has not been
// canceled, and no later function has had enough. It is for one that emits a great many.
func (e *Emitter[K, V]) Wanted() bool { return e.attempt.refusals == 0 && e.attempt.ctx.Err() == nil }

// SetStatus says what the attempt is doing, for 'sluice job status'. It may be
// called from any goroutine.
func (e *Emitter[K, V]) SetStatus(text string) { e.attempt.Progress.SetStatus(text) }
