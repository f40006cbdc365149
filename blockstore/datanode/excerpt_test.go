package datanode

import (
	"bytes"
	"crypto/md5"
	"errors"
	"io"
	"testing"
	"time"

	"github.com/sluice/sluice/blockstore/internal/remote"
	"github.com/sluice/sluice/net/auth"
	"github.com/sluice/sluice/net/hadoop/checksum"
	"github.com/sluice/sluice/net/hadoop/hadooppb"
	"github.com/sluice/sluice/net/hadoop/transfer"
)

// receiveUpTo returns all the data and checksums of the packets that start before end.
func receiveUpTo(from remote.Packets, end int) (data, sums []byte) {
	for {
		packet, more, err := from.ReadPacket(checksum.ChunkSize)
		piece := make([]byte, packet.Length)
		check(errors.Join(err, from.ReadFull(piece)))
		if data, sums = append(data, piece...), append(sums, more...); packet.Last || int(packet.Offset)+packet.Length >= end {
			return data, sums
		}
	}
}

func TestATokenShowsNothingBeyondItsLimit(t *testing.T) {
	r := newRig(t, QUIC)
	n, data := r.start("a", imageDisk(t)), random(600_100, 6)
	r.put(1, data, n)
	for _, limit := range []int{1, 511, 512, 513, 40_000, 300_001, len(data) - 1, len(data)} {
		header := r.header(1, 1, int64(len(data)), auth.Read)
		header.Base.Token = r.authority.BlockKey().IssueRead("user", 1, int64(limit), time.Now()).Proto()
		for way, open := range map[string]func(*hadooppb.ReadBlock) (remote.Packets, error){
			"socket": func(request *hadooppb.ReadBlock) (remote.Packets, error) {
				conn, _, err := r.ask(n, transfer.ReadBlock, request)
				return conn, err
			},
			"process": func(request *hadooppb.ReadBlock) (remote.Packets, error) {
				packets, _, err := n.daemon.Local().ReadBlock(request)
				return packets, err
			},
		} {
			for _, offset := range []int{0, limit / 2, limit - 1} {
				request := &hadooppb.ReadBlock{Header: header, Offset: new(int64(offset)), Length: new(int64(limit - offset))}
				from, want := must(open(request)), data[offset-offset%512:limit]
				if got, sums := receiveUpTo(from, limit); !bytes.Equal(got, want) || !bytes.Equal(sums, checksum.CRC32C.Append(nil, want, 512)) {
					t.Errorf("by %s from %d to %d: got %d bytes, or the wrong ones, or wrong checksums", way, offset, limit, len(got))
				}
				if way == "process" && !errors.Is(from.ReadFull(make([]byte, 1)), io.EOF) {
					t.Errorf("a reader in the process went on past %d", limit)
				}
				*request.Length++
				_, err := open(request)
				if refusal, ok := errors.AsType[*transfer.Refusal](err); !ok || refusal.Status != hadooppb.Status_ERROR_TOKEN {
					t.Errorf("by %s from %d to past %d: %v", way, offset, limit, err)
				}
			}
		}
		_, response, err := r.ask(n, transfer.BlockChecksum, &hadooppb.BlockChecksum{Header: header.Base})
		if want := md5.Sum(checksum.CRC32C.Append(nil, data[:limit], 512)); err != nil || !bytes.Equal(response.Digest.Digest, want[:]) {
			t.Errorf("the digest with a token for %d bytes: %v, %v", limit, response, err)
		}
	}
}
