package disk

import (
	"bytes"
	"slices"

	"github.com/sluice/sluice/blockstore/direct"
)

// A signature is bytes by which other software knows its own. A negative offset
// counts from the end of the device.
type signature struct {
	name   string
	offset int
	magic  string
}

const unknownData = "data of an unknown kind"

const (
	mdMagic  = "\xfc\x4e\x2b\xa9"
	zfsMagic = "\x0c\xb1\xba\x00\x00\x00\x00\x00"
)

// The more telling come first: an array's member starts with the array's file
// system, and a FAT boot sector ends like a partition table.
var signatures = []signature{
	{"a member of an md RAID array", 0, mdMagic},
	{"a member of an md RAID array", 4 << 10, mdMagic},
	{"a member of an md RAID array", -8 << 10, mdMagic},
	{"a LUKS encrypted volume", 0, "LUKS\xba\xbe"},
	{"an LVM physical volume", 0, "LABELONE"},
	{"an LVM physical volume", 512, "LABELONE"},
	{"a GPT partition table", 512, "EFI PART"},
	{"a GPT partition table", 4 << 10, "EFI PART"},
	{"a Ceph BlueStore device", 0, "bluestore block device"},
	{"a bcache device", 4<<10 + 24, "\xc6\x85\x73\xf6\x4e\x1a\x45\xca"},
	{"a qcow2 disk image", 0, "QFI\xfb"},
	{"an XFS file system", 0, "XFSB"},
	{"a squashfs file system", 0, "hsqs"},
	{"a btrfs file system", 64<<10 + 64, "_BHRfS_M"},
	{"an F2FS file system", 1024, "\x10\x20\xf5\xf2"},
	{"an ISO 9660 file system", 32<<10 + 1, "CD001"},
	{"an NTFS file system", 3, "NTFS    "},
	{"an exFAT file system", 3, "EXFAT   "},
	{"a FAT file system", 54, "FAT1"},
	{"a FAT file system", 82, "FAT32   "},
	{"swap space", 4<<10 - 10, "SWAPSPACE2"},
	{"swap space", 16<<10 - 10, "SWAPSPACE2"},
	{"swap space", 64<<10 - 10, "SWAPSPACE2"},
	{"a member of a ZFS pool", 128 << 10, zfsMagic},
	{"a member of a ZFS pool", 16<<10 + 12, "\x00\x00\x00\x24\x00\x00\x00\x20\x00\x00\x00\x07version"},
	{"an ext2, ext3 or ext4 file system", 1024 + 56, "\x53\xef"},
	{"an MBR partition table", 510, "\x55\xaa"},
	{"the backup of a GPT partition table", -512, "EFI PART"},
	{"the backup of a GPT partition table", -4 << 10, "EFI PART"},
}

// The ends of a device are where its owner leaves its mark.
type ends struct{ head, tail []byte }

func probe(device direct.Device) (e ends, err error) {
	size := device.Size()
	if e.head, err = readRange(device, 0, min(size, headSize)); err == nil && size > headSize {
		e.tail, err = readRange(device, direct.RoundDown(size-16<<10), size)
	}
	return e, err
}

// readRange reads up to an end that need not be aligned if it is the device's.
func readRange(device direct.Device, start, end int64) ([]byte, error) {
	p := direct.Make(int(end - start))
	if n, err := device.ReadAt(p, start); int64(n) < end-start {
		return nil, err
	}
	return p[:end-start], nil
}

func holds(p []byte, offset int, magic []byte) bool {
	return offset >= 0 && offset <= len(p) && bytes.HasPrefix(p[offset:], magic)
}

func (e ends) match(candidates func(signature) bool) string {
	for _, s := range signatures {
		p, offset := e.head, s.offset
		if offset < 0 {
			p, offset = e.tail, len(e.tail)+offset
		}
		if candidates(s) && holds(p, offset, []byte(s.magic)) {
			return s.name
		}
	}
	return ""
}

// foreign names what has been made over a store, or returns "". The tail says
// nothing about that, since it may hold a replica of anything.
func (e ends) foreign() string {
	if holds(e.head, 0, magic[:]) {
		return ""
	}
	return e.match(func(s signature) bool { return s.offset >= 0 })
}

// occupant names what formatting would destroy, or returns "".
func (e ends) occupant() string {
	isStore := func(offset int64) bool { return holds(e.head, int(offset), magic[:]) }
	if e.foreign() == "" && slices.ContainsFunc(superblockOffsets[:], isStore) {
		return "a sluice store"
	}
	name := e.match(func(signature) bool { return true })
	if name == "" && bytes.Count(e.head, []byte{0}) < len(e.head) {
		return unknownData
	}
	return name
}
