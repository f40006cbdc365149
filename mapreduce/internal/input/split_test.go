package input

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func sizes(splits []Split) (all []int64) {
	for _, split := range splits {
		all = append(all, split.Size())
	}
	return all
}

func TestOneFileIsCutAsHadoopCutsIt(t *testing.T) {
	for _, size := range []int64{1, 7, 10, 19, 100} {
		for length := range int64(450) {
			var want []int64
			rest := length
			for ; rest*10 > size*11; rest -= size {
				want = append(want, size)
			}
			want = append(want, rest)
			if got := sizes(Cut([]File{{"a", length}}, size)); !slices.Equal(got, want) {
				t.Fatalf("%d bytes at split size %d: %v, want %v", length, size, got, want)
			}
		}
	}
}

func TestCut(t *testing.T) {
	for _, tt := range []struct {
		name  string
		files []File
		want  []int64
	}{
		{"no files make one empty split", nil, []int64{0}},
		{"small files share splits", slices.Repeat([]File{{"a", 25}}, 9), []int64{100, 100, 25}},
		{"a split that is nearly full takes a file that fits", []File{{"a", 95}, {"b", 5}, {"c", 10}}, []int64{110}},
		{"a split that is nearly full takes no sliver", []File{{"a", 95}, {"b", 50}}, []int64{95, 50}},
		{"a large file fills the split before it", []File{{"a", 30}, {"b", 200}}, []int64{100, 100, 30}},
		{"a compressed file is never divided", []File{{"a.gz", 500}, {"b", 10}}, []int64{500, 10}},
		{"a compressed file counts for more", slices.Repeat([]File{{"a.zst", 13}}, 4), []int64{26, 26}},
	} {
		if got := sizes(Cut(tt.files, 100)); !slices.Equal(got, tt.want) {
			t.Errorf("%s: sizes = %v, want %v", tt.name, got, tt.want)
		}
	}
}

func TestSplitsCoverEveryByteInOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var files []File
		var want, got []Piece
		for i := range random.IntN(8) {
			file := File{fmt.Sprint(i, []string{"", "", ".gz"}[random.IntN(3)]), random.Int64N(1 << random.IntN(9))}
			if files = append(files, file); file.Size > 0 {
				want = append(want, Piece{file, 0, file.Size})
			}
		}
		size := 1 + random.Int64N(200)
		for _, piece := range slices.Concat(Cut(files, size)...) {
			if last := len(got) - 1; last >= 0 && got[last].File == piece.File && got[last].End == piece.Start && !piece.Compressed() {
				got[last].End = piece.End
			} else {
				got = append(got, piece)
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("%v at split size %d: the pieces join to %v", files, size, got)
		}
	}
}
