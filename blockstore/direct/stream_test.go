package direct_test

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/sluice/sluice/blockstore/direct"
)

func TestAStreamIsReadToTheGivenSize(t *testing.T) {
	const text = "0123456789"
	for size, wantErr := range map[int]error{0: io.EOF, 7: io.EOF, 10: io.EOF, 11: io.ErrUnexpectedEOF} {
		var queue direct.Queue
		chunks := direct.NewStreamReader(iotest.DataErrReader(strings.NewReader(text)), direct.Range{End: int64(size), Likely: 5}, &queue, make([]byte, 4))
		var got []byte
		chunk, err := chunks.Next()
		for ; err == nil; chunk, err = chunks.Next() {
			if len(got) < 5 && len(got)+len(chunk) > 5 {
				t.Errorf("%d bytes: %q was read before it was asked for", size, chunk)
			}
			got = append(got, chunk...)
		}
		if read, _ := queue.Traffic(); string(got) != text[:min(size, len(text))] || !errors.Is(err, wantErr) || read != int64(len(got)) {
			t.Errorf("%d bytes: read %q and counted %d, then %v", size, got, read, err)
		}
	}
}

func TestAStreamIsWrittenInItsOwnBuffers(t *testing.T) {
	var got, want bytes.Buffer
	var queue direct.Queue
	lender := bufio.NewWriterSize(&got, 100) // which has nothing to lend while it is full
	w := direct.NewStreamWriter(lender, &queue, make([]byte, 30))
	if first := w.Extend(1); &first[0] != &lender.AvailableBuffer()[:1][0] {
		t.Fatal("the first byte is not in the stream's buffer")
	}
	want.WriteByte(0)
	for size := range 250 {
		record := bytes.Repeat([]byte{byte(size)}, size)
		want.Write(record)
		if room := w.Extend(size); room != nil {
			copy(room, record)
		} else if _, err := w.Write(record); err != nil {
			t.Fatal(err)
		}
	}
	err := errors.Join(w.Finish(), lender.Flush())
	if _, written := queue.Traffic(); err != nil || !bytes.Equal(got.Bytes(), want.Bytes()) || written != w.Len() {
		t.Fatalf("%d bytes arrived and %d were counted, of %d: %v", got.Len(), written, want.Len(), err)
	}
}

func TestAStreamsErrorIsKept(t *testing.T) {
	r, pipe := io.Pipe()
	cause := errors.New("the other end is gone")
	r.CloseWithError(cause)
	w := direct.NewStreamWriter(bufio.NewWriterSize(pipe, 16), new(direct.Queue), make([]byte, 16))
	if _, err := w.Write(make([]byte, 100)); !errors.Is(err, cause) || !errors.Is(w.Finish(), cause) {
		t.Fatalf("Write = %v, then Finish = %v", err, w.Finish())
	}
}
