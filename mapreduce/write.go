package mapreduce

import (
	"errors"
	"fmt"

	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/blockstore/vfs"
	"github.com/sluice/sluice/mapreduce/internal/codec"
	"github.com/sluice/sluice/scheduler/dag"
	"github.com/sluice/sluice/scheduler/staging"
	"github.com/sluice/sluice/scheduler/task"
	"github.com/sluice/sluice/scheduler/timeline"
)

// WriteText returns a job that writes each record as its key, a tab, its value
// and LF; a [None] and its tab are left out. Strings are written as they are,
// types with a String method by that, and struct fields with tabs between.
//
// dir must not exist. It appears when the job has succeeded and its data is on
// disk, with a file for each task and an empty _SUCCESS.
func WriteText[K, V any](in Dataset[K, V], dir string) *Job {
	return &Job{plan: func(p *planner) error {
		_, keyErr := codec.Formatter[K]()
		_, valueErr := codec.Formatter[V]()
		if err := errors.Join(keyErr, valueErr); err != nil {
			return err
		}
		return planFiles(p, in, dir, lineWriter[K, V])
	}}
}

func lineWriter[K, V any](a *attempt, w *direct.Writer) func(K, V) {
	formatKey, _ := codec.Formatter[K]()
	formatValue, _ := codec.Formatter[V]()
	var tab []byte
	if formatKey != nil && formatValue != nil {
		tab = []byte{'\t'}
	}
	newline := []byte{'\n'}
	return func(k K, v V) {
		var key, value []byte
		if formatKey != nil {
			key = formatKey(k)
		}
		if formatValue != nil {
			value = formatValue(v)
		}
		a.OutputRecords++
		line := w.Extend(len(key) + len(tab) + len(value) + 1)
		if line == nil {
			writeParts(a, w, key, tab, value, newline)
			return
		}
		line[copy(line, key)] = '\t' // the newline replaces it if there is no value
		if len(value) > 0 {
			copy(line[len(key)+len(tab):], value)
		}
		line[len(line)-1] = '\n'
	}
}

// WriteFixed is [WriteText] for records that are written with nothing between
// or after the key and the value.
func WriteFixed(in Dataset[[]byte, []byte], dir string) *Job {
	return &Job{plan: func(p *planner) error { return planFiles(p, in, dir, recordWriter) }}
}

func recordWriter(a *attempt, w *direct.Writer) func(key, value []byte) {
	return func(key, value []byte) {
		a.OutputRecords++
		if record := w.Extend(len(key) + len(value)); record != nil {
			copy(record[copy(record, key):], value)
		} else {
			writeParts(a, w, key, value)
		}
	}
}

// WriteBatches is [WriteFixed] for values that are each any number of whole
// records, like those of [ReadBatches].
func WriteBatches(layout Layout, in Dataset[None, []byte], dir string) *Job {
	return &Job{plan: func(p *planner) error {
		if err := layout.Validate(); err != nil {
			return err
		}
		return planFiles(p, in, dir, func(a *attempt, w *direct.Writer) func(None, []byte) {
			return func(_ None, records []byte) {
				if len(records)%layout.RecordLength != 0 {
					a.fail(dag.Permanent(fmt.Errorf("a batch of %d bytes is not whole records of %d", len(records), layout.RecordLength)))
				}
				a.OutputRecords += int64(len(records) / layout.RecordLength)
				if room := w.Extend(len(records)); room != nil {
					copy(room, records)
				} else {
					writeParts(a, w, records)
				}
			}
		})
	}}
}

// writeParts is for what may fill a buffer, and so wait for the file.
func writeParts(a *attempt, w *direct.Writer, parts ...[]byte) {
	defer a.Progress.Enter(a.Progress.Enter(timeline.Write))
	for _, part := range parts {
		_, err := w.Write(part)
		a.check(err)
	}
	a.confirm()
}

func writeBehind(env task.Env) int { return direct.RoundDown(min(env.MaxRecord, 8<<20)) }

// planFiles ends a job with a stage that writes a file for each task.
func planFiles[K, V any](p *planner, in Dataset[K, V], dir string, format func(*attempt, *direct.Writer) func(K, V)) error {
	if dir == "" {
		return errors.New("the job has no output; name a directory that does not exist yet")
	}
	if err := p.output(dir); err != nil {
		return err
	}
	if p.job.Output = p.survey.output; !p.replanning {
		if err := staging.Check(p.ctx, p.job.Output); err != nil {
			return err
		}
	}
	return planOutput(p, in, func(each producer[K, V]) func(*attempt, direct.Arena) {
		return func(a *attempt, arena direct.Arena) {
			phase := a.Progress.Enter(timeline.Write)
			draft := a.OutputPath
			if p.survey.drafts.FS != nil {
				draft = exportDraft(a, p.survey.drafts)
			}
			file := p.create(a, draft, dir, arena)
			defer file.Close()
			a.Progress.Enter(phase)
			each.drain(a, format(a, file.Writer))
			a.Progress.Enter(timeline.Commit)
			a.check(file.Commit())
			a.OutputBytes = file.Len()
		}
	})
}

// create starts a file of the output, with a buffer that it borrows from arena.
func (p *planner) create(a *attempt, path vfs.Path, label string, arena direct.Arena) vfs.Output {
	file, err := path.FS.CreateOutput(a.ctx, path.Name, vfs.OutputOptions{
		Label: label, Buffer: arena.Take(writeBehind(a.Env)), Queue: a.Queue,
		Replication: p.survey.replication, BlockSize: p.options.BlockSize, Window: p.window,
	})
	a.check(err)
	return file
}

// planOutput ends a job with a stage that gives the records of in to sink.
func planOutput[K, V any](p *planner, in Dataset[K, V], sink func(producer[K, V]) func(*attempt, direct.Arena)) error {
	last, err := in.plan(p, demand{})
	if err != nil {
		return err
	}
	if p.job.FilePrefix = last.filePrefix; last.exact {
		p.job.OutputBytes = last.bytes
	}
	p.add(last.Stage, p.operator(last.stage, sink(last.each)))
	return nil
}
