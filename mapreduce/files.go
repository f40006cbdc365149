package mapreduce

import (
	"crypto/rand"
	"errors"
	"iter"

	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/blockstore/vfs"
	"github.com/sluice/sluice/scheduler/timeline"
)

// WriteFiles returns a job that calls fn once for each task, as [MapAll] does, to write
// any number of files in any format. Run it with [Job.Results].
//
// dir must exist, unless it is "" for a job that writes no file. Attempts that fail
// leave files there too. So each task names its own in its [Files.Result], and the
// caller keeps those and removes the directory.
func WriteFiles[K, V any](in Dataset[K, V], dir string, fn func(records iter.Seq2[K, V], out *Files) error) *Job {
	return &Job{plan: func(p *planner) error {
		if p.options.Detach {
			return errors.New("cannot leave the job running, as this process must gather its files")
		}
		if dir != "" {
			if err := p.output(dir); err != nil {
				return err
			}
		}
		return planOutput(p, in, func(each producer[K, V]) func(*attempt, direct.Arena) {
			return func(a *attempt, arena direct.Arena) {
				out := &Files{planner: p, attempt: a, arena: arena}
				defer out.close()
				producer[K, V](func(a *attempt, _ func(K, V)) { a.check(fn(each.all(a), out)) }).drain(a, nil)
				out.commit()
				a.OutputRecords, a.Payload = out.Records, out.Result
			}
		})
	}}
}

// Files is where one attempt of [WriteFiles] writes, a file at a time. Like
// [Emitter.Emit], its methods end the calling function if they fail.
type Files struct {
	// Records is for the function to count what it writes in, for the [Summary].
	Records int64

	// Result is returned to the job's caller. All the tasks' may take up to 128 MiB.
	Result []byte

	planner *planner
	attempt *attempt
	arena   direct.Arena
	file    vfs.Output
}

// Attempt describes the running attempt.
func (f *Files) Attempt() Attempt { return (&Emitter[None, None]{attempt: f.attempt}).Attempt() }

// Next makes the current file durable, starts another, and returns its name in the directory.
// The last one is made durable when the function returns.
func (f *Files) Next() (name string) {
	a, dir := f.attempt, f.planner.survey.output
	if dir.FS == nil {
		a.fail(Permanent(errors.New("a function writes a file, but its job was given no directory")))
	}
	f.commit()
	defer a.Progress.Enter(a.Progress.Enter(timeline.Write))
	name = rand.Text() // a new master numbers attempts afresh
	f.file = f.planner.create(a, dir.Join(name), dir.Dir().String(), f.arena)
	return name
}

// Write adds to the file that [Files.Next] has started. The error is always nil.
func (f *Files) Write(p []byte) (int, error) {
	writeParts(f.attempt, f.file.Writer, p)
	return len(p), nil
}

func (f *Files) commit() {
	if a := f.attempt; f.file.Writer != nil {
		defer a.Progress.Enter(a.Progress.Enter(timeline.Commit))
		a.check(f.file.Commit())
		a.OutputBytes += f.file.Len()
		f.close()
	}
}

func (f *Files) close() {
	if f.file.Writer != nil {
		f.file.Close()
		f.file = vfs.Output{}
	}
}
