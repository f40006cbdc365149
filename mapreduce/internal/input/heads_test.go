package input

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"pgregory.net/rapid"

	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/blockstore/vfs"
)

func TestFetchingHeadsChangesNoRecord(t *testing.T) {
	const length = 100
	content, name := make([]byte, 5000*length), filepath.Join(t.TempDir(), "records")
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	must(t, os.WriteFile(name, content, 0o600))
	files, err := List(t.Context(), new(vfs.Resolver), []string{name})
	must(t, err)
	memory, err := direct.NewRegion(1 << 20)
	must(t, err)
	defer memory.Free()

	rapid.Check(t, func(t *rapid.T) {
		var pieces Split
		for _, split := range Cut(files, rapid.Int64Range(headSize/4, 8*headSize).Draw(t, "size")) {
			pieces = append(pieces, split...)
		}
		arena := direct.NewArena(memory.Bytes())
		r := Reader{Context: t.Context(), Queue: new(direct.Queue), Buffer: arena.Take(headSize), Spare: arena.Take(length), Expect: headSize, Advance: func(int) {}}
		got := make([]byte, len(content))
		for r, piece := range r.Each(pieces, arena.Take(headSize*rapid.IntRange(0, maxLanes+1).Draw(t, "lanes"))) {
			rest := got[(piece.Start+length-1)/length*length:]
			if err := r.Fixed(piece, length, func(records []byte) bool { rest = rest[copy(rest, records):]; return true }); err != nil {
				t.Fatal(err)
			}
		}
		if !bytes.Equal(got, content) {
			t.Fatal("the records differ")
		}
	})
}
