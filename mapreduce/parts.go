package mapreduce

import (
	"context"

	"github.com/sluice/sluice/blockstore/vfs"
	"github.com/sluice/sluice/mapreduce/internal/input"
)

// A Source is the files that [ReadParts] reads.
type Source struct {
	// Paths are as for [ReadLines].
	Paths []string

	// WholeUpTo is the size up to which a file is not divided among tasks.
	WholeUpTo int64

	// Heap is how much of the Go heap a task's reader may need.
	Heap int64
}

// ReadParts reads files in a format of the caller's own. It calls start once in each
// task, and then the function that start returns for each of the task's parts.
func ReadParts[K, V any](source Source, start func(out *Emitter[K, V]) (read func(*Part) error, err error)) Dataset[K, V] {
	return newDataset(func(p *planner, d demand) (pipeline[K, V], error) {
		src, err := p.files(source, d)
		return pipeline[K, V]{src.stage, func(a *attempt, emit func(K, V)) {
			read, err := start(&Emitter[K, V]{emit, a})
			a.check(err)
			src.read(a, func(r *input.Reader, piece input.Piece, quota int64) error {
				return read(&Part{
					Name: a.file, Path: piece.Origin, Size: piece.Size, Start: piece.Start, End: piece.End,
					Whole: !piece.Divisible(), Sample: a.samples > 0, attempt: a, reader: r, piece: piece, quota: quota,
				})
			})
		}}, err
	})
}

// A Part is a range of a file. Each byte of the file is in one part, and the format
// must give each record to one of those bytes.
type Part struct {
	Name       string // of the file
	Path       int    // which of the source's paths named it
	Size       int64  // of the file
	Start, End int64

	// Whole says that the file is compressed or small, and so is never divided.
	Whole bool

	// Sample says that only the first few records are wanted.
	Sample bool

	attempt *attempt
	reader  *input.Reader
	piece   input.Piece
	quota   int64
}

// LineBatches yields the part's lines as [ReadLineBatches] does, until yield returns false.
// It leaves out so many lines at the start of the file, and more if those are all blank.
// It reports whether it came to the end, which it does not once the job has enough.
func (p *Part) LineBatches(headerLines int, yield func(lines []byte) bool) (ended bool, err error) {
	var first int64
	if headerLines > 0 {
		if first, err = p.reader.HeaderEnd(p.piece.File, headerLines); err != nil {
			return false, err
		}
	}
	ended = true
	err = p.reader.LineBatches(p.piece, lineBatch, func(offset int64, lines []byte) bool {
		if header := max(first-offset, 0); header <= int64(len(lines)) && (offset > 0 || first == 0) {
			ended = yield(lines[header:]) && offset+int64(len(lines))-p.Start < p.quota && p.Wanted()
		}
		return ended
	})
	return ended && err == nil, err
}

// ReadAt reads any of the file's bytes, as they are stored.
func (p *Part) ReadAt(b []byte, offset int64) (int, error) {
	return p.reader.ReadAt(p.piece.File, b, offset)
}

// Wanted reports whether the job has a use for more of this task's records.
func (p *Part) Wanted() bool { return !p.attempt.stop.Load() }

// CountRecords adds to the number of records that the job has read.
func (p *Part) CountRecords(n int) { p.attempt.InputRecords += int64(n) }

// An InputFile is a file that a job would read.
type InputFile struct {
	Path      vfs.Path
	Size      int64
	PlainSize int64 // a guess, if the file is compressed
}

// ListInput returns the files that [ReadLines] would read.
func ListInput(ctx context.Context, resolver *vfs.Resolver, paths ...string) ([]InputFile, error) {
	files, err := input.List(ctx, resolver, paths)
	listed := make([]InputFile, len(files))
	for i, file := range files {
		listed[i] = InputFile{file.Path, file.Size, file.Work()}
	}
	return listed, err
}
