package engine

import (
	"errors"
	"io"
	"iter"
	"path"

	"github.com/sluice/sluice/mapreduce"
	"github.com/sluice/sluice/mapreduce/streaming"
	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/expr"
	"github.com/sluice/sluice/query/internal/format"
	"github.com/sluice/sluice/query/internal/plan"
)

// maxStreamed is about how many bytes of a command's output make one batch at most.
const maxStreamed = 256 << 10

// streamed passes the rows of each task through a process of its own.
func streamed(in rows, n *plan.Stream) rows {
	fields := n.Input.Fields()
	return mapreduce.MapAll(in, func(batches iter.Seq2[mapreduce.None, *column.Batch], out *mapreduce.Emitter[mapreduce.None, *column.Batch]) error {
		parser := format.NewParser(n.Out, n.Schema)
		var text []byte
		var lines int
		flush := func() {
			batch, bad := parser.Parse(text)
			if bad > 0 {
				out.Count(expr.BadFields+"STREAM.output", int64(bad))
			}
			if batch.Rows > 0 {
				out.Emit(mapreduce.None{}, batch)
			}
			text, lines = text[:0], 0
		}
		err := streaming.Pipe(out, n.Command, func(input io.Writer) error {
			w := format.NewWriter(n.In, fields, input, out.Attempt().Memory)
			for _, batch := range batches {
				if err := w.Write(batch); err != nil {
					return err
				}
			}
			return w.Close()
		}, func(line []byte) error {
			text = append(append(text, line...), '\n')
			if lines++; lines == column.BatchRows || len(text) >= maxStreamed {
				if flush(); !out.Wanted() {
					return errEnough // the command may never end
				}
			}
			return nil
		})
		if errors.Is(err, errEnough) {
			return nil
		} else if err == nil {
			flush()
		}
		return err
	})
}

// shipped returns the files that a command needs beside it.
func shipped(n *plan.Stream) (files []mapreduce.File) {
	for _, uri := range n.Ship {
		files = append(files, mapreduce.File{Path: uri, Name: path.Base(uri)})
	}
	return files
}
