package mapreduce

import (
	"bytes"
	"fmt"
	"sync/atomic"

	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/mapreduce/internal/codec"
	"github.com/sluice/sluice/mapreduce/internal/input"
	"github.com/sluice/sluice/scheduler/dag"
	"github.com/sluice/sluice/scheduler/task"
)

// ReadLines reads text as Hadoop's TextInputFormat does. A record is a line's
// offset in its file, and the line without its LF, CRLF or CR. A UTF-8 byte
// order mark is dropped.
//
// Each path is a file, a directory of files, or a glob. Directories and globs
// leave out names that start with _ or a dot. Files that end in .gz, .bz2 or
// .zst are decompressed. [Options.Cluster] says where plain paths are.
func ReadLines[Line string | []byte](paths ...string) Dataset[int64, Line] {
	return newDataset(func(p *planner, d demand) (pipeline[int64, Line], error) {
		src, err := p.files(Source{Paths: paths}, d)
		return pipeline[int64, Line]{src.stage, func(a *attempt, emit func(int64, Line)) {
			raw, isRaw := any(emit).(func(int64, []byte))
			text, _ := any(emit).(func(int64, string))
			var strings codec.Strings
			src.read(a, func(r *input.Reader, piece input.Piece, quota int64) error {
				return r.Lines(piece, func(offset int64, line []byte) bool {
					if a.InputRecords++; isRaw {
						raw(offset, line)
					} else {
						text(offset, strings.Copy(line))
					}
					return offset-piece.Start < quota && !a.stop.Load()
				})
			})
		}}, err
	})
}

// lineBatch is how many bytes of lines stay in the first-level cache.
const lineBatch = 32 << 10

// ReadLineBatches is [ReadLines] for a function that is faster on many lines at
// once. Each value is one or more whole lines of one file, with an LF between them.
func ReadLineBatches(paths ...string) Dataset[int64, []byte] {
	return newDataset(func(p *planner, d demand) (pipeline[int64, []byte], error) {
		src, err := p.files(Source{Paths: paths}, d)
		return pipeline[int64, []byte]{src.stage, func(a *attempt, emit func(int64, []byte)) {
			src.read(a, func(r *input.Reader, piece input.Piece, quota int64) error {
				return r.LineBatches(piece, lineBatch, func(offset int64, lines []byte) bool {
					a.InputRecords += int64(1 + bytes.Count(lines, []byte{'\n'}))
					emit(offset, lines)
					return offset+int64(len(lines))-piece.Start < quota && !a.stop.Load()
				})
			})
		}}, err
	})
}

// A Layout describes fixed-width records, whose key comes first.
type Layout struct {
	KeyLength, RecordLength int
}

// Validate reports why no record can have the layout, if none can.
func (l Layout) Validate() error {
	if l.KeyLength < 1 || l.KeyLength > l.RecordLength {
		return fmt.Errorf("a key of %d bytes in a record of %d is impossible; the key must be from 1 byte to the whole record",
			l.KeyLength, l.RecordLength)
	}
	return nil
}

// ReadFixed reads fixed-width records from the paths that [ReadLines] accepts.
// A file that ends inside a record is an error.
func ReadFixed(layout Layout, paths ...string) Dataset[[]byte, []byte] {
	keyLength, length := layout.KeyLength, layout.RecordLength
	return readFixed(layout, paths, func(a *attempt, records []byte, emit func(key, value []byte)) {
		for ; len(records) > 0 && !a.stop.Load(); records = records[length:] {
			emit(records[:keyLength:keyLength], records[keyLength:length:length])
		}
	})
}

// ReadBatches is [ReadFixed] for a function that loops over records itself.
// Each value is one or more whole records from one file.
func ReadBatches(layout Layout, paths ...string) Dataset[None, []byte] {
	return readFixed(layout, paths, func(_ *attempt, records []byte, emit func(None, []byte)) { emit(None{}, records) })
}

func readFixed[K any](layout Layout, paths []string, batch func(a *attempt, records []byte, emit func(K, []byte))) Dataset[K, []byte] {
	return newDataset(func(p *planner, d demand) (none pipeline[K, []byte], err error) {
		if err := layout.Validate(); err != nil {
			return none, err
		}
		src, err := p.files(Source{Paths: paths}, d)
		if err != nil {
			return none, err
		}
		for _, file := range src.files {
			if err := input.CheckFixed(file, layout.RecordLength); err != nil {
				return none, err
			}
		}
		src.exact = !src.compressed
		return pipeline[K, []byte]{src.stage, func(a *attempt, emit func(K, []byte)) {
			src.read(a, func(r *input.Reader, piece input.Piece, quota int64) error {
				return r.Fixed(piece, layout.RecordLength, func(records []byte) bool {
					a.InputRecords += int64(len(records) / layout.RecordLength)
					batch(a, records, emit)
					quota -= int64(len(records))
					return quota > 0 && !a.stop.Load()
				})
			})
		}}, nil
	})
}

// A fileSource is the start of a stage that reads files.
type fileSource struct {
	stage
	files      []input.File
	splits     []input.Split
	maxWindow  int
	compressed bool // any of the files
}

func (p *planner) files(source Source, d demand) (src fileSource, err error) {
	listing, err := p.list(source)
	if err != nil {
		return src, err
	}
	src.files, src.maxWindow = listing.Files, listing.Heap.MaxWindow
	for _, file := range src.files {
		src.bytes += file.Work()
		src.compressed = src.compressed || file.Compressed()
	}
	if err := p.reserveReader(listing.Heap.List, listing.Heap.PerTask+source.Heap); err != nil {
		return src, fmt.Errorf("read the input: %w", err)
	}
	if err := p.split(listing, src.bytes, d); err != nil {
		return src, err
	}
	src.splits = listing.Splits
	src.Stage, src.filePrefix = dag.Stage{Name: mapStage, Tasks: len(src.splits)}, "part-m-"
	src.Near, src.Blocks = p.near(src.splits)
	src.memory = func(env task.Env) int { return readAhead(env.MaxRecord) + direct.RoundUp(env.MaxRecord) }
	return src, nil
}

// readAhead is at most an eighth of a task's memory.
func readAhead(maxRecord int) int { return direct.RoundDown(min(2*maxRecord, 8<<20)) }

// read calls readPiece for each piece of the attempt's input. That may stop
// after quota bytes.
func (src *fileSource) read(a *attempt, readPiece func(r *input.Reader, piece input.Piece, quota int64) error) {
	split, quota, expect, ahead := input.Split(nil), int64(1<<62), int64(0), 1<<20
	if a.samples == 0 {
		// Memory is dear to touch first, so a short split goes through a short buffer.
		split = src.splits[a.Attempt.Task]
		ahead = max(ahead, int(direct.RoundUp(split.Size()/8)))
	} else {
		for _, s := range input.Cut(src.files, max(src.bytes/int64(a.samples), glimpse)) {
			split = append(split, s[:min(len(s), 1)]...)
		}
		// Compressed files are only glimpsed at their starts, and so for longer.
		quota = glimpse * int64(max(a.samples/max(len(split), 1), 1))
		if expect = 2 * quota; src.compressed {
			ahead = 2 * glimpse
		}
	}
	buffer := a.Arena.Take(min(ahead, readAhead(a.MaxRecord)))
	var heads []byte
	if half := direct.RoundDown(len(buffer) / 2); a.samples > 0 && !src.compressed {
		buffer, heads = buffer[:half], buffer[half:]
	}

	var read atomic.Int64
	a.split = split
	a.InputBytes = split.Size()
	r := &input.Reader{
		Context: a.ctx, Queue: a.Queue, Buffer: buffer, Spare: a.Arena.Take(a.MaxRecord), MaxWindow: src.maxWindow, Expect: expect,
		Advance: func(n int) { a.Progress.Set(float64(read.Add(int64(n))) / float64(a.InputBytes)) },
	}
	for r, piece := range r.Each(split, heads) {
		if a.stop.Load() {
			break
		}
		a.file = piece.Path.String()
		a.check(readPiece(r, piece, quota))
	}
}
