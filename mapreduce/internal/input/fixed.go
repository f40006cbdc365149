package input

import (
	"errors"
	"fmt"
	"io"

	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/scheduler/dag"
	"github.com/sluice/sluice/shuffle"
)

// CheckFixed refuses a file that is seen to end inside a record.
func CheckFixed(file File, length int) error {
	if !file.Compressed() && file.Size%int64(length) != 0 {
		return partialRecord(file, length)
	}
	return nil
}

func partialRecord(file File, length int) error {
	return fmt.Errorf("input %s (%d bytes) ends in a partial record: records are %d bytes long; "+
		"check the record length, and that the file is complete", file.Path, file.Size, length)
}

// Fixed yields the records of the given length whose first byte is in piece,
// one or more at a time, until yield returns false.
func (r *Reader) Fixed(piece Piece, length int, yield func(records []byte) bool) error {
	if length > len(r.Spare) {
		return shuffle.TooLarge(fmt.Sprintf("a record length of %d bytes", length), len(r.Spare))
	}
	n := int64(length)
	want := direct.Range{Start: (piece.Start + n - 1) / n * n, End: (piece.End + n - 1) / n * n}
	return r.read(piece.File, want, func(chunks direct.Chunks) error {
		cutter := direct.Cutter{Source: chunks, Spare: r.Spare}
		for {
			records, err := cutter.Cut(max(len(cutter.Rest)/length, 1) * length)
			switch {
			case errors.Is(err, io.EOF):
				return nil
			case errors.Is(err, io.ErrUnexpectedEOF):
				return dag.Permanent(partialRecord(piece.File, length))
			case err != nil || !yield(records):
				return err
			}
		}
	})
}
