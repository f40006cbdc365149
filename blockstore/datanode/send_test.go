package datanode

import (
	"bytes"
	"io"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/sluice/sluice/net/auth"
	"github.com/sluice/sluice/net/hadoop/checksum"
	"github.com/sluice/sluice/net/hadoop/hadooppb"
	"github.com/sluice/sluice/net/hadoop/transfer"
)

func TestPositionedReads(t *testing.T) {
	r := newRig(t, QUIC)
	n, data := r.start("a", imageDisk(t)), random(3<<19+777, 6)
	r.put(1, data, n)

	rapid.Check(t, func(t *rapid.T) {
		offset := rapid.IntRange(0, len(data)-1).Draw(t, "offset")
		end := len(data) - rapid.IntRange(0, len(data)-offset-1).Draw(t, "unread")
		if got, err := r.read(n, 1, 1, offset, end-offset); err != nil || !bytes.Equal(got, data[offset:end]) {
			t.Fatalf("got %d bytes, %v", len(got), err)
		}
	})

	packets := func(offset, end int) (lengths []int) {
		conn, _, err := r.ask(n, transfer.ReadBlock, &hadooppb.ReadBlock{Header: r.header(1, 1, 0, auth.Read), Offset: new(int64(offset)), Length: new(int64(end - offset))})
		check(err)
		for {
			packet, _, err := conn.ReadPacket(checksum.ChunkSize)
			if check(err); packet.Last {
				return lengths
			}
			lengths = append(lengths, int(must(io.CopyN(io.Discard, conn, int64(packet.Length)))))
		}
	}
	if got := packets(512, 900<<10); !slices.Equal(got, []int{900<<10 - 512}) {
		t.Errorf("a positioned read came in packets of %v", got)
	}
	if got := packets(4096, 4096+1<<20); len(got) != 1 {
		t.Errorf("a MiB, which fits the pipe, came in packets of %v", got)
	}
	if got := packets(0, len(data)); got[0] != firstPacket {
		t.Errorf("the rest of a block, of which little may be wanted, came in packets of %v", got)
	}
}
