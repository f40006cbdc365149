package engine

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"path"
	"strings"

	"github.com/sluice/sluice/blockstore/vfs"
	"github.com/sluice/sluice/mapreduce"
	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/plan"
	"github.com/sluice/sluice/scheduler/embedded"
	"github.com/sluice/sluice/scheduler/protocol"
	"github.com/sluice/sluice/scheduler/staging"
)

// A task's part of a result is chunks of encoded rows, each after its length in eight bytes. It
// returns those after the mark inResult or, if they are many, the name of a file of them after inFile.
const (
	inResult, inFile = 'r', 'f'

	maxReturnedBytes = 8 << 20 // by all the tasks
)

var errNoPlace = errors.New("the result is too large for memory, and there is no directory for it")

// Show runs a plan and passes its rows to the listener. First verify, unless it is nil, is
// given the job's outcome, and returns the one that counts.
func (e *Engine) Show(ctx context.Context, n plan.Node, verify func(outcome error) error) error {
	if held, ok := n.(*plan.Values); ok {
		return e.Listener.Rows(held.Schema, valueBatches(held))
	}
	return e.optimized(ctx, n, func(best plan.Node) error { return e.show(ctx, best, verify) })
}

func (e *Engine) show(ctx context.Context, n plan.Node, verify func(error) error) error {
	q, fields := query{Plan: n}, n.Fields()
	dir, noDir := e.resultDir(ctx, n)
	if noDir == nil { // most results need none, so a full or read-only file system can be queried
		defer dir.Close() //nolint:errcheck // the next query sweeps what is left
		q.Dir = dir.Path.URI()
	}
	outcome, results, err := e.run(ctx, q)
	if err != nil && noDir != nil && strings.Contains(err.Error(), errNoPlace.Error()) {
		return fmt.Errorf("%w: %w; add a LIMIT, or write the rows to a table or a directory", errNoPlace, noDir)
	}
	if verify != nil && ctx.Err() == nil {
		err = verify(err)
	}
	if err != nil {
		return err
	}
	err = e.Listener.Rows(fields, func(yield func(*column.Batch, error) bool) {
		r := resultReader{ctx: ctx, rows: newDecoder(column.Types(fields)), yield: yield}
		for _, result := range results {
			if err := r.read(result, dir); err != nil {
				if !errors.Is(err, errEnough) {
					yield(nil, err)
				}
				return
			}
		}
	})
	if err == nil {
		e.Listener.Ran(outcome)
	}
	return err
}

// resultDir makes a private directory where the plan's tasks can write.
func (e *Engine) resultDir(ctx context.Context, n plan.Node) (*staging.Locked, error) {
	const prefix = "sluice-result-"
	parent := vfs.LocalPath(vfs.Local{}.Abs(cmp.Or(e.Options.Scratch, embedded.DiskTempDir())))
	if e.mayUseCluster(n) {
		root, err := e.Resolver.Resolve(ctx, "/")
		if err != nil {
			return nil, err
		}
		parent = root.Join(path.Dir(protocol.JobsDir(root.FS.(vfs.Cluster).Client.User()))[1:])
	}
	staging.Sweep(ctx, parent, prefix)
	dir, err := staging.MakeLocked(ctx, parent, prefix)
	if err != nil {
		return nil, err
	}
	if err := dir.Path.FS.Chmod(ctx, dir.Path.Name, 0o700); err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	return dir, nil
}

func showJob(in rows, q query) *mapreduce.Job {
	return mapreduce.WriteFiles(in, q.Dir, func(batches iter.Seq2[mapreduce.None, *column.Batch], out *mapreduce.Files) error {
		attempt := out.Attempt()
		held, limit, name := []byte{inResult}, min(attempt.Memory, maxReturnedBytes)/attempt.Tasks, ""
		for _, b := range batches {
			start := len(held)
			held = binary.BigEndian.AppendUint64(held, 0)
			for row := range b.Rows {
				held = b.Encode(held, row)
			}
			binary.BigEndian.PutUint64(held[start:], uint64(len(held)-start-8))
			if out.Records += int64(b.Rows); name == "" && len(held) > limit {
				if q.Dir == "" {
					return mapreduce.Permanent(errNoPlace)
				}
				name = out.Next()
			}
			if name != "" {
				_, _ = out.Write(held[1:]) // it never fails
				held = held[:1]
			}
		}
		if out.Result = held; name != "" {
			out.Result = append([]byte{inFile}, name...)
		}
		return nil
	})
}

var errEnough = errors.New("no more rows are wanted")

type resultReader struct {
	ctx   context.Context
	yield func(*column.Batch, error) bool
	rows  *decoder
	chunk bytes.Buffer
}

// read yields one task's rows.
func (r *resultReader) read(result []byte, dir *staging.Locked) error {
	var chunks io.Reader = bytes.NewReader(result[1:])
	if result[0] == inFile {
		file, err := dir.Path.FS.Open(r.ctx, dir.Path.Join(string(result[1:])).Name)
		if err != nil {
			return fmt.Errorf("read the result: %w", err)
		}
		defer file.Close() //nolint:errcheck // it was only read
		chunks = bufio.NewReaderSize(file, batchBytes)
	}
	for r.ctx.Err() == nil {
		var length [8]byte
		_, err := io.ReadFull(chunks, length[:])
		if r.chunk.Reset(); errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			_, err = io.CopyN(&r.chunk, chunks, int64(binary.BigEndian.Uint64(length[:])))
		}
		if err != nil {
			return fmt.Errorf("read the result: %w", err)
		}
		r.rows.clear()
		for rest := r.chunk.Bytes(); len(rest) > 0; {
			rest = r.rows.add(rest)
		}
		if !r.yield(r.rows.Batch, nil) {
			return errEnough
		}
	}
	return context.Cause(r.ctx)
}
