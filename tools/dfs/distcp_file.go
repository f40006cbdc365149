package dfs

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"syscall"
	"time"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/blockstore/clock"
	"github.com/sluice/sluice/blockstore/vfs"
	"github.com/sluice/sluice/net/hadoop/checksum"
)

// syncFile copies a file unless its target may stay.
func (m *mirror) syncFile(source, target item) error {
	if target.isDir() || target.isSpecial() {
		return target.error("Is in the way of a file; remove it")
	}
	stays, err := m.mayStay(source, target)
	switch {
	case err != nil:
		return err
	case stays:
		m.count(func(t *tally) { t.SkippedFiles, t.SkippedBytes = t.SkippedFiles+1, t.SkippedBytes+source.info.Size })
		return nil
	case m.dryRun:
		err = m.foretell("Would copy %s to %s", source, target)
	default:
		m.progress.expect(source.info.Size)
		err = m.persist(func(again bool) (err error) {
			if again || source.info.Size >= largeFile { // the listing may be hours old
				if source.info, err = source.FS.Stat(m.ctx, source.Name); err != nil {
					return err
				}
			}
			return m.copyVerified(source, target)
		})
		m.progress.files.Add(1)
	}
	if err == nil {
		m.count(func(t *tally) { t.CopiedFiles, t.CopiedBytes = t.CopiedFiles+1, t.CopiedBytes+source.info.Size })
	}
	return err
}

// persist makes up to three attempts, unless the error would only recur.
func (m *mirror) persist(attempt func(again bool) error) error {
	const attempts, pause = 3, 100 * time.Millisecond
	lasting := []error{
		fs.ErrNotExist, fs.ErrPermission, fs.ErrInvalid, errors.ErrUnsupported,
		syscall.ENOSPC, syscall.EDQUOT, blockstore.ErrUnreachable, context.Canceled,
	}
	for n := 1; ; n++ {
		err := attempt(n > 1)
		if err == nil || n == attempts || slices.ContainsFunc(lasting, func(e error) bool { return errors.Is(err, e) }) ||
			!clock.Sleep(m.stopped, time.Duration(n)*pause) {
			return err
		}
	}
}

// A form is how a copy is stored. A local one is summed as if it had blocks too.
type form struct {
	blockstore.CreateOptions
}

func (f form) summer() *blockstore.Summer {
	return blockstore.NewSummer(blockstore.Layout{Length: f.BlockSize, Kind: f.Checksum, Chunk: checksum.ChunkSize})
}

func (m *mirror) formOf(source, target item) (f form, err error) {
	defaults := blockstore.Defaults{BlockSize: cmp.Or(m.blockSize, 128<<20), Checksum: checksum.CRC32C}
	if !target.IsLocal() {
		if defaults, err = target.client().Defaults(m.ctx); err != nil {
			return f, err
		}
	}
	f.Mode, f.NeedParent = m.draftMode(source, newFileMode), true
	f.BlockSize, f.Checksum, f.Replication = defaults.BlockSize, defaults.Checksum, defaults.Replication
	if source.IsLocal() || target.IsLocal() {
		return f, nil
	}
	if m.preserves('r') {
		f.Replication = source.info.Replication
	}
	if m.keepsBlocks() {
		f.BlockSize = cmp.Or(source.info.BlockSize, f.BlockSize)
	}
	if m.preserves('c') {
		sums, err := source.client().BlockSums(m.ctx, source.Name)
		if len(sums) > 0 && sums[0].Kind.IsCRC() {
			f.Checksum = sums[0].Kind
		}
		return f, err
	}
	return f, nil
}

func (m *mirror) keepsBlocks() bool { return m.preserves('b') || m.preserves('c') }

// copyVerified makes one attempt at a file.
func (m *mirror) copyVerified(source, target item) error {
	f, err := m.formOf(source, target)
	if err != nil {
		return err
	}
	return m.reading(source, func(file vfs.File) error {
		if size := pieceSize(source.info.Size, f.BlockSize); size < source.info.Size {
			return (&assembly{mirror: m, source: source, target: target, file: file, form: f, pieceSize: size}).run()
		}
		return m.publishRange(file, 0, source.info.Size, target, f, func(draft item) error {
			return m.seal(source, file, draft)
		})
	})
}

// publishRange makes a verified file of some bytes of another.
func (m *mirror) publishRange(file vfs.File, offset, n int64, target item, f form, approve func(draft item) error) error {
	sent := f.summer()
	return m.publishIf(target, f.CreateOptions, func(w vfs.Writer) error {
		return m.pourRange(w, 0, f, sent, file, offset, n)
	}, func(draft item) error {
		if err := m.verify(draft, target, 0, n, f, sent); err != nil {
			return err
		}
		return approve(draft)
	})
}

// pourRange has a writer read some bytes of a file, at the pace of -bandwidth. A local
// one puts them at a position of its own file.
func (m *mirror) pourRange(w vfs.Writer, at int64, f form, sent *blockstore.Summer, file vfs.File, offset, n int64) (err error) {
	part := section(file, offset, n)
	defer part.Close() //nolint:errcheck // it was only read
	var r io.Reader = meteredReader{m.ctx, part, &m.progress.bytes}
	if m.bandwidth > 0 {
		r = &pacedReader{ctx: m.ctx, r: r, rate: m.bandwidth, due: time.Now()}
	}
	if !m.skipCRC {
		r = io.TeeReader(r, sent)
	}
	var moved int64
	if disk, ok := w.(*localFile); ok {
		moved, err = disk.readPieceFrom(r, at, n, f.BlockSize)
	} else {
		moved, err = w.ReadFrom(r)
	}
	if err == nil && moved != n {
		err = &pathError{path: file.Name(), problem: changedMeanwhile}
	}
	return err
}

const changedMeanwhile = "Changed while it was copied"

// seal gives a whole draft its attributes, unless its source has changed meanwhile.
func (m *mirror) seal(source item, file vfs.File, draft item) error {
	if !source.IsLocal() && !source.inSnapshot() {
		// An open file's size and time lag. This comes first, since closing sets both.
		if closed, err := source.client().IsClosed(m.ctx, source.Name); err != nil || !closed {
			return cmp.Or(err, source.error("Is being written; copy it once it is closed"))
		}
	}
	now, err := source.FS.Stat(m.ctx, source.Name)
	if err != nil {
		return err
	}
	if opened, err := file.Seek(0, io.SeekEnd); err != nil || opened != now.Size || source.differsFrom(now) {
		return cmp.Or(err, source.error(changedMeanwhile))
	}
	return m.preserve(source, draft)
}

// A pacedReader keeps to a rate, in bytes a second.
type pacedReader struct {
	ctx  context.Context
	r    io.Reader
	rate float64
	due  time.Time
}

func (p *pacedReader) Read(b []byte) (int, error) {
	const credit = 100 * time.Millisecond // the most that is made up for after a stall
	n, err := p.r.Read(b)
	if earliest := time.Now().Add(-credit); p.due.Before(earliest) {
		p.due = earliest
	}
	p.due = p.due.Add(time.Duration(float64(n) / p.rate * float64(time.Second)))
	clock.Sleep(p.ctx, time.Until(p.due))
	return n, cmp.Or(p.ctx.Err(), err)
}
