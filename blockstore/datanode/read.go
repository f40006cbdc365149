package datanode

import (
	"bytes"
	"crypto/md5"
	"encoding/binary"
	"net"
	"time"

	"google.golang.org/protobuf/encoding/protodelim"

	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/blockstore/disk"
	"github.com/sluice/sluice/net/auth"
	"github.com/sluice/sluice/net/hadoop/checksum"
	"github.com/sluice/sluice/net/hadoop/hadooppb"
	"github.com/sluice/sluice/net/hadoop/transfer"
)

// openToRead returns as much of a replica as a reader's token is for, which must
// be at least length bytes.
func (d *DataNode) openToRead(header *hadooppb.BlockHeader, length int64) (excerpt, error) {
	if err := d.authorize(header, auth.Read); err != nil {
		return excerpt{}, err
	}
	id, limit := block.ID(header.GetBlock().GetId()), auth.LimitOfBlockToken(header.GetToken().GetIdentifier())
	if length > limit {
		return excerpt{}, transfer.Refusef(hadooppb.Status_ERROR_TOKEN, "the block token is for %d bytes of %v, not %d; open the file again, as its length has changed", limit, id, length)
	}
	reader, err := d.openReplica(id, header.GetBlock().GetGeneration(), length)
	if err != nil {
		return excerpt{}, err
	}
	return excerpt{reader, min(limit, reader.Replica().Length)}, nil
}

// openRange checks a request to read, and widens its range to whole chunks.
func (d *DataNode) openRange(request *hadooppb.ReadBlock) (reader excerpt, start, end int64, err error) {
	start, end = request.GetOffset(), request.GetOffset()+request.GetLength()
	if start < 0 || end < start {
		return excerpt{}, 0, 0, transfer.Refusef(hadooppb.Status_ERROR_INVALID, "cannot read %d bytes at offset %d", request.GetLength(), start)
	}
	if reader, err = d.openToRead(request.GetHeader().GetBase(), end); err != nil {
		return excerpt{}, 0, 0, err
	}
	if err := d.divert(request.GetHeader()); err != nil {
		return excerpt{}, 0, 0, err
	}
	reader.source.SetClient(clientOf(request.GetHeader()))
	reader.source.SetCache(&d.sums)
	end = min((end+checksum.ChunkSize-1)/checksum.ChunkSize*checksum.ChunkSize, reader.length)
	return reader, start - start%checksum.ChunkSize, end, nil
}

func (d *DataNode) readBlock(conn *caller) error {
	var request hadooppb.ReadBlock
	if err := conn.Receive(&request); err != nil {
		return err
	}
	reader, start, end, err := d.openRange(&request)
	if err != nil {
		return err
	}
	conn.introduce(request.GetHeader(), nil)
	kind := reader.source.Kind()
	if !request.GetSendChecksums() {
		kind = checksum.None
	}
	// The answer goes with the first packet, so that a short read wakes its reader once.
	var answer bytes.Buffer
	info := &hadooppb.ReadInfo{Checksum: transfer.Checksum(kind), Offset: &start}
	if _, err := protodelim.MarshalTo(&answer, &hadooppb.OpResponse{Status: hadooppb.Status_OK.Enum(), ReadInfo: info}); err != nil {
		return err
	}
	out := outlet{conn: conn.Conn.Conn, deadline: &conn.writing, held: net.Buffers{answer.Bytes()}}
	if d.sendTo(&out, reader, start, end, kind != checksum.None) != nil {
		return errHangUp // which is how a reader that seeks ends a read
	}
	conn.owesStatus = true
	return nil
}

// blockChecksum answers with a digest of the stored checksums.
func (d *DataNode) blockChecksum(conn *transfer.Conn) error {
	var request hadooppb.BlockChecksum
	if err := conn.Receive(&request); err != nil {
		return err
	}
	reader, err := d.openToRead(request.GetHeader(), 0)
	if err != nil {
		return err
	}
	kind := reader.source.Kind()
	length := min(max(0, request.GetHeader().GetBlock().GetLength()), reader.length)
	mode := request.GetOptions().GetMode()

	hash, crc := md5.New(), uint32(0)
	err = eachSums(reader.source, length, func(sums []byte, covered int64) {
		if mode == hadooppb.DigestOptions_COMPOSITE_CRC {
			crc = kind.Compose(crc, sums, covered, checksum.ChunkSize)
		} else {
			hash.Write(sums)
		}
	})
	if err != nil {
		return d.noteDamage(reader.source.Replica().ID, err)
	}
	digest := hash.Sum(nil)
	if mode == hadooppb.DigestOptions_COMPOSITE_CRC {
		digest = binary.BigEndian.AppendUint32(nil, crc)
	}
	_ = conn.SetWriteDeadline(time.Now().Add(opTimeout))
	return conn.Accept(&hadooppb.OpResponse{Digest: &hadooppb.BlockDigest{
		ChunkSize: new(uint32(checksum.ChunkSize)),
		Chunks:    new(checksum.Len(length, checksum.ChunkSize) / checksum.Size),
		Digest:    digest,
		Kind:      hadooppb.ChecksumKind(kind).Enum(),
		Options:   &hadooppb.DigestOptions{Mode: &mode},
	}})
}

// eachSums visits the checksums of a replica's first length bytes.
func eachSums(reader *disk.Reader, length int64, visit func(sums []byte, covered int64)) error {
	const step = 16 << 20
	whole := length - length%checksum.ChunkSize
	buffer := make([]byte, checksum.Len(min(whole, step), checksum.ChunkSize))
	for off := int64(0); off < whole; off += step {
		covered := min(step, whole-off)
		sums := buffer[:checksum.Len(covered, checksum.ChunkSize)]
		if err := reader.ReadSums(sums, off); err != nil {
			return err
		}
		visit(sums, covered)
	}
	if whole == length {
		return nil
	}
	// The stored checksum of the last chunk may cover more than was asked for.
	chunk := make([]byte, min(checksum.ChunkSize, reader.Replica().Length-whole))
	if err := readVerified(reader, chunk, whole); err != nil {
		return err
	}
	visit(reader.Kind().Append(nil, chunk[:length-whole], checksum.ChunkSize), length-whole)
	return nil
}

// readVerified fills data with whole chunks, or up to the replica's end.
func readVerified(reader *disk.Reader, data []byte, off int64) error {
	_, err := reader.ReadVerified(data, off)
	return err
}
