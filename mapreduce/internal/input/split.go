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
// Small files share a split, and only [File.Divisible] ones are divided. As in
// Hadoop, a split grows by up to a tenth rather than leave a sliver. It also
// changes by as much to end with a block, and so stay on that block's nodes.
func Cut(files []File, size int64) []Split {
	splits, room, sliver := []Split{nil}, size, size/10
	var owed int64 // to the next split, so that moved cuts do not add up
	for _, file := range files {
		for rest := file; rest.Size > 0; {
			if rest.Work()-sliver > room && room <= sliver {
				splits, room, owed = append(splits, nil), size+owed, 0
			}
			start, last, taken := file.Size-rest.Size, len(splits)-1, rest
			if file.Divisible() && rest.Size-sliver > room {
				taken.Size = file.nearBlock(start+room, sliver) - start
				owed = room - taken.Size
			}
			splits[last] = append(splits[last], Piece{file, start, start + taken.Size})
			room, rest.Size = room-taken.Work(), rest.Size-taken.Size
		}
	}
	return splits
}

// CutEach is [Cut], but gives no split more than one file.
func CutEach(files []File, size int64) (splits []Split) {
	for i, file := range files {
		if file.Size > 0 {
			splits = append(splits, Cut(files[i:i+1], size)...)
		}
	}
	if len(splits) == 0 {
		return []Split{nil}
	}
	return splits
}

// nearBlock moves an offset to the end of a block, if one is within reach.
func (f File) nearBlock(offset, reach int64) int64 {
	if f.BlockSize > 0 {
		if edge := (offset + f.BlockSize/2) / f.BlockSize * f.BlockSize; max(edge-offset, offset-edge) <= reach {
			return edge
		}
	}
	return offset
}
