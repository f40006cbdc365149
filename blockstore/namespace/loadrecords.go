package namespace

import (
	"bytes"
	"fmt"
	"math"

	"github.com/sluice/sluice/blockstore/block"
)

type loadedAttributes struct {
	attributes
	number, inodes uint32
}

type unfilledDirectory struct {
	dir, lastChild node
	missing        uint32
}

// expect says whether all is still well. The checksums have ruled out damage, so
// this guards against a faulty writer, whose state would crash commands later.
func (l *loader) expect(ok bool, what string) bool {
	if !ok {
		l.fail(fmt.Errorf("inconsistent record: expected %s", what))
	}
	return l.err == nil
}

// section is the same for the kinds that may be mixed.
func (k recordKind) section() recordKind {
	switch {
	case k > attributesRecord && k <= leaseRecord, k == quotaRecord, k == aclRecord, k == xattrRecord, k >= historyRecord && k <= tailRecord:
		return attributesRecord
	case k == endRecord:
		return math.MaxUint8
	}
	return k
}

func (l *loader) readRecord(kind recordKind) {
	previous := l.previous
	l.previous = kind
	inOrder := kind.section() >= previous.section() && previous != endRecord && (previous == 0) == (kind == headerRecord)
	if !l.expect(inOrder, "records in order") || !l.expect(!l.emptyBlock || kind == leaseRecord, "an empty block to be unfinished") {
		return
	}
	switch kind {
	case headerRecord:
		l.readHeader()
	case epochRecord:
		l.readEpoch()
	case attributesRecord:
		l.readAttributes()
	case directoryRecord, fileRecord:
		l.readInode(kind)
	case blockRecord:
		l.readBlock()
	case leaseRecord:
		l.readLease()
	case quotaRecord:
		l.readQuota(previous)
	case aclRecord:
		l.readACL(previous)
	case xattrRecord:
		l.readXAttr(previous)
	case historyRecord:
		l.readHistory()
	case hiddenRecord:
		l.readHidden()
	case savedBlockRecord:
		l.readSavedBlock()
	case takenRecord:
		l.readTaken()
	case tailRecord:
		l.readTail(previous)
	case callRecord:
		l.readCall()
	case forgottenRecord:
		l.readForgotten()
	case valueRecord:
		l.readValue()
	case endRecord:
		_, known := l.s.watermarks[l.s.epoch]
		l.expect(known || l.s.epoch == 0, "a watermark for the current epoch")
		l.expect(len(l.unfilled) == 0 && (l.s.inodes.Len() == 0) == (l.s.clusterID == ""), "a whole tree")
	default:
		l.fail(fmt.Errorf("record kind %d is unknown", kind))
	}
}

func (l *loader) readHeader() {
	l.header(&l.s.header, &l.s.retries)
	l.expect(l.s.lastFile <= maxInt48 && l.s.lastGeneration < 1<<63, "counters in range")
}

func (l *loader) readEpoch() {
	var epoch uint32
	var watermark uint64
	l.epoch(&epoch, &watermark)
	_, known := l.s.watermarks[epoch]
	l.expect(!known && epoch >= 1 && epoch <= block.MaxEpoch && watermark <= block.MaxSequence+1, "a new and valid epoch")
	l.s.watermarks[epoch] = watermark
}

func (l *loader) readAttributes() {
	var a attributes
	l.recordCodec.attributes(&a)
	l.attributes = append(l.attributes, loadedAttributes{attributes: a, number: l.s.attributes.Add(a)})
}

// addInode returns 0 if it fails.
func (l *loader) addInode(f *inodeFields, flags Mode) node {
	s := l.s
	inRange := f.id >= 0 && FileID(f.id) <= s.lastFile && checkTime(f.modTime) == nil && checkTime(f.accessTime) == nil &&
		f.mode&^modeBits == 0 && int(f.attributes) < len(l.attributes) && len(f.name) <= MaxNameBytes
	if !l.expect(inRange, "an inode's fields in range") {
		return 0
	}
	a := &l.attributes[f.attributes]
	a.inodes++
	in := inode{
		id: packInt48(f.id), modTime: packInt48(f.modTime), accessTime: packInt48(f.accessTime),
		mode: f.mode | flags, name: s.names.Add(f.name), attributes: a.number,
	}
	if in.isDir() {
		in.content = s.directories.Add(directory{})
	}
	return s.inodes.Add(in)
}

func (l *loader) readInode(kind recordKind) {
	var f inodeFields
	var flags Mode
	if l.inode(kind, &f); kind == directoryRecord {
		flags = isDirectory
	}
	l.expect(f.id >= 1 && l.s.inodes.Len() < MaxObjects && l.home == 0, "a live inode in range")
	n := l.addInode(&f, flags)
	if n == 0 {
		return
	}
	in := l.s.inodes.Get(n)
	if n == root {
		l.expect(in.isDir() && len(f.name) == 0, "the root first")
	} else {
		l.place(n, f.name)
	}
	if l.file = n; in.isDir() {
		l.file = 0
	}
	if f.children > 0 {
		l.unfilled = append(l.unfilled, unfilledDirectory{dir: n, missing: f.children})
	}
}

func (l *loader) place(n node, name []byte) {
	if !l.expect(len(l.unfilled) > 0, "a directory with room for the inode") {
		return
	}
	d := &l.unfilled[len(l.unfilled)-1]
	l.expect(validName(string(name)) && bytes.IndexByte(name, '/') < 0, "a valid name")
	l.expect(d.lastChild == 0 || before(l.s.nameOf(d.lastChild), name), "names in order")
	l.s.attachLast(d.dir, n)
	if d.lastChild, d.missing = n, d.missing-1; d.missing == 0 {
		l.unfilled = l.unfilled[:len(l.unfilled)-1]
	}
}

func (l *loader) readBlock() {
	s := l.s
	var b BlockRef
	if l.block(&b); !l.expect(l.file != 0, "a file for the block") {
		return
	}
	room := MaxFileLength - s.endOf(s.inodes.Get(l.file).lastBlock())
	inRange := b.Generation <= s.lastGeneration && b.Length >= 0 && b.Length <= room && s.blocks.Len() < MaxObjects
	if l.expect(inRange && s.allocated(b.ID), "a block's fields in range") {
		s.appendBlock(l.file, b)
		l.emptyBlock = b.Length == 0
	}
}

func (l *loader) readLease() {
	s := l.s
	held := lease{file: l.file}
	if l.lease(&held); !l.expect(l.file != 0, "a file for the lease") {
		return
	}
	last := s.lastBlock(l.file)
	_, taken := s.open[s.inodes.Get(l.file).fileID()]
	l.expect(!taken, "distinct file IDs")
	l.expect(held.state <= BlockTruncating && held.nextGeneration <= s.lastGeneration && held.reopenedAt >= 0 && held.reopenedAt <= last.Length,
		"a lease's fields in range")
	l.expect((held.holder == "") == (held.state >= BlockRecovering), "a holder, except in recovery")
	if held.state == BlockComplete {
		l.expect(!l.emptyBlock, "an empty block to be unfinished")
	} else {
		l.expect(last.ID != 0, "an unfinished block")
	}
	s.putLease(held)
	l.file, l.emptyBlock = 0, false
}

func (l *loader) readCall() {
	var key RetryKey
	var time, file int64
	l.call(&key, &time, &file)
	inRange := checkTime(time) == nil && file >= 0 && file <= maxInt48 && l.s.retries.count < maxCalls
	if l.expect(inRange && l.s.findCall(key) == nil, "a new call in range") {
		l.s.rememberCall(call{key: key, time: packInt48(time), file: packInt48(file)})
	}
}

func (l *loader) readForgotten() {
	var generation uint8
	var key RetryKey
	l.forgotten(&generation, &key)
	marks := l.s.retries.forgotten[:]
	if l.expect(int(generation) < len(marks) && len(marks[generation]) < maxForgotten, "a forgotten call in range") {
		marks[generation][key.Client] = key.Call
	}
}
