package input

import (
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/shuffle"
)

// allTexts returns every text of at most n letters, CRs and LFs, with and
// without a byte order mark.
func allTexts(n int) []string {
	texts := []string{"", bom}
	for i := 0; i < len(texts); i++ {
		if text := texts[i]; len(strings.TrimPrefix(text, bom)) < n {
			texts = append(texts, text+string(rune('a'+len(text))), text+"\r", text+"\n")
		}
	}
	return texts
}

// textChunks yields a text in chunks that end at multiples of size.
type textChunks struct {
	text     string
	at, size int
}

func (c *textChunks) Next() ([]byte, error) {
	start := c.at
	if c.at = min((c.at/c.size+1)*c.size, len(c.text)); c.at == start {
		return nil, io.EOF
	}
	return []byte(c.text[start:c.at]), nil
}

func TestEachLineBelongsToHadoopsSplitWhereverChunksEnd(t *testing.T) {
	spare := make([]byte, 16)
	for _, text := range allTexts(6) {
		all := modelLines(text)
		for start := range int64(len(text)) {
			for end := start + 1; end <= int64(len(text)); end++ {
				want := slices.DeleteFunc(slices.Clone(all), func(l line) bool { return l.offset > end || start > 0 && l.offset <= start })
				for _, sizes := range [][2]int{{1, 0}, {2, 0}, {3, 0}, {5, 0}, {100, 0}, {5, 16}, {100, 3}, {100, 16}} {
					var got []line
					chunkSize := sizes[0]
					s := lineScanner{piece: Piece{Start: start, End: end}, batch: sizes[1], start: start, skip: start > 0, joined: spare[:0]}
					s.yield = func(offset int64, text []byte) bool {
						if s.batch == 0 && slices.Contains(text, '\n') {
							t.Fatalf("%q is not one line", text)
						}
						for one := range strings.SplitSeq(string(text), "\n") {
							got, offset = append(got, line{offset, one}), offset+int64(len(one))+1
						}
						return true
					}
					if err := s.scan(&textChunks{text, int(start), chunkSize}); err != nil || !slices.Equal(got, want) {
						t.Fatalf("%q from %d to %d in chunks and batches of %d: %v, %v; want %v", text, start, end, sizes, got, err, want)
					}
				}
			}
		}
	}
}

func checkLines(t *testing.T, r *Reader, file File, text string, splitSize int64) {
	t.Helper()
	got, err := readLines(r, file, splitSize)
	if want := modelLines(text); err != nil || !slices.Equal(got, want) {
		t.Fatalf("%.40q at split size %d: %d lines, %v; want %d", text, splitSize, len(got), err, len(want))
	}
}

func TestEveryLineIsReadOnceAtEverySplitSize(t *testing.T) {
	r, dir := newReader(t), t.TempDir()
	for _, text := range append(allTexts(3), "one\r\n\r\ntwo\n\nthree\r\rfour\n\rfive", bom+bom+"a\n"+bom+"b\n", bom[:2]) {
		file := writeFile(t, dir, "text", text)
		for size := range file.Size {
			checkLines(t, r, file, text, size+1)
		}
	}
}

func TestLinesThatCrossBuffers(t *testing.T) {
	r, dir, random := newReader(t), t.TempDir(), rand.New(rand.NewPCG(1, 2))
	for range 15 {
		var text strings.Builder
		for text.Len() < 60_000 {
			toBlockEnd := direct.Align - text.Len()%direct.Align
			lengths := []int{0, 1, random.IntN(100), random.IntN(9000), toBlockEnd, toBlockEnd - 1, toBlockEnd - 1, random.IntN(maxRecord)}
			text.WriteString(strings.Repeat(string(rune('a'+random.IntN(26))), lengths[random.IntN(len(lengths))]))
			text.WriteString([]string{"\n", "\r", "\r\n"}[random.IntN(3)])
		}
		file := writeFile(t, dir, "text", text.String())
		for _, size := range []int64{direct.Align - 1, direct.Align, direct.Align + 1, 2000 + random.Int64N(30_000), file.Size} {
			checkLines(t, r, file, text.String(), size)
		}
	}
}

func TestTheLongestLine(t *testing.T) {
	r, dir := newReader(t), t.TempDir()
	text := "a\n" + strings.Repeat("x", maxRecord)
	checkLines(t, r, writeFile(t, dir, "fits", text+"\r\nb"), text+"\r\nb", 10_000)
	_, err := readLines(r, writeFile(t, dir, "long", text+"x"), 10_000)
	if wantError(t, err, "the line at byte 2 of", "long"); !errors.Is(err, shuffle.ErrRecordTooLarge) {
		t.Errorf("error = %v, want %v", err, shuffle.ErrRecordTooLarge)
	}
}

func TestUTF16IsRefused(t *testing.T) {
	for _, text := range []string{"\xff\xfea\x00\n\x00", "\xfe\xff\x00a"} {
		_, err := readLines(newReader(t), writeFile(t, t.TempDir(), "text", text), 100)
		wantError(t, err, "is UTF-16")
	}
}

func TestAFileThatChangesAfterListing(t *testing.T) {
	r, file := newReader(t), writeFile(t, t.TempDir(), "text", "one\ntwo\n")
	checkLines(t, r, local(file.Path.Name, 4), "one\n", 100)
	_, err := readLines(r, local(file.Path.Name, 20), 100)
	wantError(t, err, file.Path.Name, "has become shorter")
	must(t, os.Remove(file.Path.Name))
	_, err = readLines(r, file, 100)
	wantError(t, err, file.Path.Name, "no such file")
}
