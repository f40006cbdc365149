package mapreduce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/sluice/sluice/blockstore/vfs"
	"github.com/sluice/sluice/scheduler/budget"
	"github.com/sluice/sluice/scheduler/client"
	"github.com/sluice/sluice/scheduler/embedded"
	"github.com/sluice/sluice/scheduler/staging"
)

// runHere runs a planned job in this process.
func (j *Job) runHere(p *planner, files []client.SideFile) (Summary, [][]byte, error) {
	cpu := budget.CPUTime()
	p.budget.Divide(p.shuffled, p.partitions, p.options.SortBuffer)
	options := embedded.Options{
		Budget: p.budget, Compression: p.options.Compression, Progress: p.options.Progress,
		Scratch:     cmp.Or(p.options.Scratch, embedded.DefaultScratch(p.survey.output)),
		MaxAttempts: p.options.MaxAttempts, Log: cmp.Or[io.Writer](p.options.Log, os.Stderr),
	}
	if len(j.Files) > 0 || j.RunsCommands {
		dir, err := makeTaskDir(p.ctx, files)
		if err != nil {
			return Summary{}, nil, fmt.Errorf("make the tasks' directory: %w; set TMPDIR to a place with room for the side files", err)
		}
		defer dir.Close() //nolint:errcheck // the next run sweeps what is left
		options.Dir = dir.Path.Name
	}
	report, err := embedded.Run(p.ctx, p.job, options)
	if err != nil {
		return Summary{}, nil, err
	}
	report.CPUSeconds = (budget.CPUTime() - cpu).Seconds()
	return summarize(report, p), report.Payloads, nil
}

// makeTaskDir returns a private directory with copies of the side files.
func makeTaskDir(ctx context.Context, files []client.SideFile) (*staging.Locked, error) {
	const prefix = "sluice-task-"
	parent := vfs.LocalPath(vfs.Local{}.Abs(os.TempDir()))
	staging.Sweep(ctx, parent, prefix)
	dir, err := staging.MakeLocked(ctx, parent, prefix)
	if err != nil {
		return nil, err
	}
	err = os.Chmod(dir.Path.Name, 0o700)
	for _, file := range files {
		if err == nil {
			err = copyExecutable(ctx, file.From, filepath.Join(dir.Path.Name, file.Name))
		}
	}
	if err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	return dir, nil
}

func copyExecutable(ctx context.Context, from vfs.Path, to string) error {
	source, err := from.FS.Open(ctx, from.Name)
	if err != nil {
		return err
	}
	defer source.Close() //nolint:errcheck // it was only read
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o700)
	if err != nil {
		return err
	}
	_, err = source.WriteTo(target)
	return errors.Join(err, target.Close())
}
