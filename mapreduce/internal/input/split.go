package input

// A Piece is a range of one file. It owns the records that Hadoop's split of
// that range would.
type Piece struct {
	File
	Start, End int64
}

// A Split is the input of one task.
type Split []Piece

// Size returns the number of bytes in the split's pieces.
func (s Split) Size() (size int64) {
	for _, piece := range s {
		size += piece.End - piece.Start
	}
	return size
}

// Work estimates the cost of reading a file, in bytes of plain input.
func (f File) Work() int64 {
	const usualRatio = 4
	if f.Compressed() {
		return f.Size * usualRatio
	}
	return f.Size
}

// Cut divides files, in order, into at least one split of about the given size.
// Small files share a split, and a compressed file is never divided. As in
// Hadoop, a split grows by up to a tenth rather than leave a sliver.
func Cut(files []File, size int64) []Split {
	var splits []Split
	var current Split
	room := size
	add := func(piece Piece, work int64) {
		current = append(current, piece)
		if room -= work; room <= size/10 {
			splits, current, room = append(splits, current), nil, size
		}
	}
	for _, file := range files {
		if file.Compressed() && file.Size > 0 {
			add(Piece{file, 0, file.Size}, file.Work())
			continue
		}
		for start := int64(0); start < file.Size; {
			length := file.Size - start
			if length-size/10 > room {
				length = room
			}
			add(Piece{file, start, start + length}, length)
			start += length
		}
	}
	if len(current) > 0 || len(splits) == 0 {
		splits = append(splits, current)
	}
	return splits
}
