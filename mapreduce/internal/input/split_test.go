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
			if got := sizes(Cut([]File{local("a", length)}, size)); !slices.Equal(got, want) {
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
		{"small files share splits", slices.Repeat([]File{local("a", 25)}, 9), []int64{100, 100, 25}},
		{"a split that is nearly full takes a file that fits", []File{local("a", 95), local("b", 5), local("c", 10)}, []int64{110}},
		{"a split that is nearly full takes no sliver", []File{local("a", 95), local("b", 50)}, []int64{95, 50}},
		{"a large file fills the split before it", []File{local("a", 30), local("b", 200)}, []int64{100, 100, 30}},
		{"a compressed file is never divided", []File{local("a.gz", 500), local("b", 10)}, []int64{500, 10}},
		{"nor is one that must stay whole", []File{{Size: 500, Whole: true}, local("b", 10)}, []int64{500, 10}},
		{"a compressed file counts for more", slices.Repeat([]File{local("a.zst", 13)}, 4), []int64{26, 26}},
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
			file := local(fmt.Sprint(i, []string{"", "", ".gz"}[random.IntN(3)]), random.Int64N(1<<random.IntN(9)))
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

func TestCutsMoveToTheEndsOfNearbyBlocks(t *testing.T) {
	file := local("a", 1050)
	file.BlockSize = 100
	if got, want := sizes(Cut([]File{file}, 105)), []int64{100, 100, 115, 105, 105, 105, 105, 105, 105, 105}; !slices.Equal(got, want) {
		t.Fatalf("sizes = %v, want %v", got, want)
	}
	random := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		file.Size, file.BlockSize = 1+random.Int64N(10_000), 1+random.Int64N(300)
		size := 1 + random.Int64N(1000)
		splits, end := Cut([]File{file}, size), int64(0)
		for i, piece := range slices.Concat(splits...) {
			// However many cuts have moved, each is near the place that it would have had.
			moved := piece.Start - int64(i)*size
			if piece.Start != end || piece.End <= end || max(moved, -moved) > size/10 || moved != 0 && end%file.BlockSize != 0 {
				t.Fatalf("%+v at split size %d: piece %d is %d to %d", file, size, i, piece.Start, piece.End)
			}
			end = piece.End
		}
		if end != file.Size {
			t.Fatalf("%+v at split size %d: the pieces end at %d", file, size, end)
		}
	}
}
