package dfs

import (
	"cmp"
	"io"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/blockstore/vfs"
	"github.com/sluice/sluice/net/hadoop/checksum"
)

// mayStay decides about a target, and brings the attributes of an equal one up to date.
func (m *mirror) mayStay(source, target item) (stays bool, err error) {
	switch {
	case !target.exists, m.overwrite && !m.marker.exists:
		return false, nil
	case !m.merges() && target.Path != m.destination.Path:
		if target.info.Size != source.info.Size {
			m.notef("distcp: `%s' is kept, though its source has another size; -update would replace it", target)
		}
		return true, nil
	case target.isLink(), target.info.Size != source.info.Size,
		m.keepsBlocks() && !source.IsLocal() && !target.IsLocal() && target.info.BlockSize != source.info.BlockSize:
		return false, nil
	case m.skipCRC && m.update:
		stays = !source.info.ModTime.Truncate(time.Millisecond).After(target.info.ModTime)
	default:
		stays = m.identical(source, target)
	}
	if err = m.ctx.Err(); err != nil || !stays || m.dryRun {
		return stays, err
	}
	return true, m.refresh(source, target)
}

func (m *mirror) refresh(source, target item) error {
	from, to := source.info, target.info
	if from.Size > cmp.Or(to.BlockSize, largeFile) { // a kill may have come just after the rename
		if err := target.FS.RemoveAll(m.ctx, piecesOf(target).Name); err != nil {
			return err
		}
	}
	if m.preserves('r') && !source.IsLocal() && !target.IsLocal() && from.Replication != to.Replication {
		if err := target.client().SetReplication(m.ctx, target.Name, from.Replication); err != nil {
			return err
		}
	}
	user, group := m.preservedOwner(from)
	if !ownedBy(to, user, group) || m.preserves('x') ||
		m.preserves('p') && (from.Mode&permissionBits != to.Mode&permissionBits || from.HasACL || to.HasACL) ||
		m.preserves('t') && from.ModTime.UnixMilli() != to.ModTime.UnixMilli() {
		return m.preserve(source, target)
	}
	return nil
}

// identical reports whether two files are known to have the same bytes. What cannot
// be read counts as different, so a damaged target is replaced, and the copy of a
// damaged source says what is wrong.
//
// Stored checksums decide if the files are laid out alike. If not, one file is read
// and summed in the other's layout: the target if possible, which is usually nearer.
func (m *mirror) identical(source, target item) bool {
	theirs, theirsStored := m.storedSums(source)
	ours, oursStored := m.storedSums(target)
	switch {
	case theirsStored && oursStored && slices.Equal(layoutsOf(theirs), layoutsOf(ours)):
		return slices.Equal(theirs, ours)
	case theirsStored:
		return m.matches(target, theirs)
	case oursStored:
		return m.matches(source, ours)
	}
	summer := form{blockstore.CreateOptions{BlockSize: 1 << 30, Checksum: checksum.CRC32C}}.summer()
	return m.sum(source, 0, wholeFile, summer) == nil && m.matches(target, summer.Sums())
}

func (m *mirror) storedSums(it item) ([]blockstore.BlockSum, bool) {
	if it.IsLocal() {
		return nil, false
	}
	sums, err := it.client().BlockSums(m.ctx, it.Name)
	return sums, err == nil && !slices.ContainsFunc(sums, func(sum blockstore.BlockSum) bool { return !sum.Summable() })
}

func layoutsOf(sums []blockstore.BlockSum) (layouts []blockstore.Layout) {
	for _, sum := range sums {
		layouts = append(layouts, sum.Layout)
	}
	return layouts
}

// matches reads a file, and reports whether it has the given sums.
func (m *mirror) matches(it item, sums []blockstore.BlockSum) bool {
	if len(sums) == 0 {
		return it.info.Size == 0
	}
	summer := blockstore.NewSummer(layoutsOf(sums)...)
	return m.sum(it, 0, wholeFile, summer) == nil && slices.Equal(summer.Sums(), sums)
}

// sum reads some bytes of a file into a summer.
func (m *mirror) sum(it item, offset, n int64, summer *blockstore.Summer) error {
	it.exists = true
	return m.reading(it, func(file vfs.File) error {
		part := section(file, offset, n)
		defer part.Close() //nolint:errcheck // it was only read
		_, err := io.Copy(summer, meteredReader{m.ctx, part, new(atomic.Int64)})
		return err
	})
}

// verify compares what was sent with what a draft holds: on a cluster with the
// checksums that its DataNodes store, and locally with what the disk gives back.
func (m *mirror) verify(draft, target item, offset, n int64, f form, sent *blockstore.Summer) (err error) {
	var stored []blockstore.BlockSum
	switch {
	case m.skipCRC:
		return nil
	case draft.IsLocal():
		dropCached(draft.Name, offset, n)
		read := f.summer()
		err = m.sum(draft, offset, n, read)
		stored = read.Sums()
		dropCached(draft.Name, offset, n)
	default:
		stored, err = draft.client().BlockSums(m.ctx, draft.Name)
	}
	if err == nil && !slices.Equal(stored, sent.Sums()) {
		err = target.error("The copy does not match the checksum of its source; look for faulty memory or disks")
	}
	return err
}

// dropCached takes synced bytes out of the page cache, where the file system allows it.
func dropCached(name string, offset, n int64) {
	if file, err := os.Open(name); err == nil {
		_ = unix.Fadvise(int(file.Fd()), offset, n, unix.FADV_DONTNEED)
		_ = file.Close()
	}
}
