package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/scheduler/dag"
	"github.com/sluice/sluice/shuffle"
)

// Lines yields the lines that piece owns, with their offsets, until yield
// returns false.
//
// A line ends at LF, CRLF or a lone CR. A piece that does not start its file
// skips its first line, whole or not, and every piece reads on through the line
// that starts at its End. So each line belongs to exactly one piece.
func (r *Reader) Lines(piece Piece, yield func(offset int64, line []byte) bool) error {
	return r.LineBatches(piece, 0, yield)
}

// LineBatches is Lines, but yields together, where it can, the lines that have
// only an LF between them and fit in size bytes.
func (r *Reader) LineBatches(piece Piece, size int, yield func(offset int64, lines []byte) bool) error {
	s := lineScanner{piece: piece, batch: min(size, cap(r.Spare)), start: piece.Start, skip: piece.Start > 0, joined: r.Spare[:0], yield: yield}
	if piece.Compressed() {
		s.piece.End = math.MaxInt64
	}
	want := direct.Range{Start: piece.Start, End: piece.Size, Likely: piece.End + direct.Align}
	return r.read(piece.File, want, s.scan)
}

// HeaderEnd returns the offset of what follows a file's first lines. Those go on
// until one of them is not blank.
func (r *Reader) HeaderEnd(file File, lines int) (end int64, err error) {
	brief, blank := *r, true
	brief.Expect, brief.Advance, brief.head = direct.Align, func(int) {}, head{}
	end = math.MaxInt64
	err = brief.Lines(Piece{file, 0, file.Size}, func(offset int64, line []byte) bool {
		if lines <= 0 && !blank {
			end = offset
			return false
		}
		lines, blank = lines-1, blank && len(bytes.TrimLeft(line, " ")) == 0
		return true
	})
	r.file, r.opened = brief.file, brief.opened
	return end, err
}

type lineScanner struct {
	piece  Piece
	batch  int
	yield  func(offset int64, line []byte) bool
	start  int64  // of the current line
	joined []byte // the part of it that was in earlier chunks
	skip   bool   // it belongs to the piece before
	err    error
}

func (s *lineScanner) scan(chunks direct.Chunks) error {
	offset, afterCR := s.piece.Start, false
	for {
		chunk, err := chunks.Next()
		if errors.Is(err, io.EOF) {
			if len(s.joined) > 0 && (s.start > 0 || !bytes.Equal(s.joined, utf8Mark)) {
				s.finishLine(nil)
			}
			return s.err
		} else if err != nil {
			return err
		}
		if afterCR && chunk[0] == '\n' {
			chunk, offset, s.start = chunk[1:], offset+1, s.start+1
		}
		afterCR = bytes.HasSuffix(chunk, []byte{'\r'})
		if s.start > s.piece.End || !s.scanChunk(chunk, offset) {
			return s.err
		}
		if offset += int64(len(chunk)); s.skip && offset >= s.piece.End {
			return nil // the next line starts beyond the piece
		}
	}
}

// scanChunk reports whether more lines are wanted.
func (s *lineScanner) scanChunk(chunk []byte, offset int64) bool {
	// Each search runs only when its last find has been passed, so a text with
	// one kind of line end is searched once for the other.
	lf, cr := -1, -1
	for at := 0; ; {
		if lf < at {
			lf = find(chunk, at, '\n')
		}
		if cr < at {
			cr = find(chunk, at, '\r')
		}
		end := min(lf, cr)
		if end == len(chunk) {
			return s.skip || s.join(chunk[at:])
		}
		if s.batch > 0 && !s.skip && len(s.joined) == 0 && s.start > 0 {
			if reach := min(cr, at+int(min(int64(s.batch), s.piece.End-s.start))); reach > lf {
				lf += bytes.LastIndexByte(chunk[lf:reach], '\n')
				end = lf
			}
		}
		line := chunk[at:end:end]
		if at = end + 1; at == lf && lf < len(chunk) {
			at++
		}
		switch {
		case s.skip:
			s.skip = false
		case len(s.joined) > 0 || s.start == 0 || len(line) > cap(s.joined):
			if !s.finishLine(line) {
				return false
			}
		case !s.yield(s.start, line):
			return false
		}
		if s.start = offset + int64(at); s.start > s.piece.End {
			return false
		}
	}
}

// find returns the index of the first c in chunk[from:], or len(chunk).
func find(chunk []byte, from int, c byte) int {
	if i := bytes.IndexByte(chunk[from:], c); i >= 0 {
		return from + i
	}
	return len(chunk)
}

func (s *lineScanner) join(part []byte) bool {
	if len(s.joined)+len(part) > cap(s.joined) {
		s.err = shuffle.TooLarge(fmt.Sprintf("the line at byte %d of %s", s.start, s.piece.Path), cap(s.joined))
		return false
	}
	s.joined = append(s.joined, part...)
	return true
}

var utf8Mark = []byte("\xef\xbb\xbf")

// finishLine yields a line that crosses chunks or starts its file.
func (s *lineScanner) finishLine(last []byte) bool {
	if !s.join(last) {
		return false
	}
	line := slices.Clip(s.joined)
	s.joined = s.joined[:0]
	if s.start == 0 {
		if bytes.HasPrefix(line, []byte("\xff\xfe")) || bytes.HasPrefix(line, []byte("\xfe\xff")) {
			s.err = dag.Permanent(fmt.Errorf("input %s is UTF-16 text; convert it with iconv -f UTF-16 -t UTF-8", s.piece.Path))
			return false
		}
		line = bytes.TrimPrefix(line, utf8Mark)
	}
	return s.yield(s.start, line)
}
