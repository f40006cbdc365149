package dfs

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/sluice/sluice/blockstore/vfs"
)

// pieceSize is a whole number of blocks, so that joined pieces are laid out as any
// file is, and large enough for one call to join them all.
func pieceSize(fileSize, blockSize int64) int64 {
	const leastBlocks, mostPieces = 2, 1000
	blocks := (fileSize + blockSize - 1) / blockSize
	return blockSize * max(leastBlocks, (blocks+mostPieces-1)/mostPieces)
}

// piecesOf returns the hidden directory in which a large file is assembled.
func piecesOf(target item) item {
	return item{Path: target.Dir().Join(withSuffix("."+target.base(), "."+tag(target.base())+".pieces"+draftSuffix))}
}

// An assembly copies a large file in pieces, several at once, which outlive the run.
//
// A piece gets its name once it is durable and verified. On a cluster it holds its
// bytes, and concat joins all to the first. Locally it is empty, and vouches for its
// range of one file beside it. Names tell the version of the source, so the pieces
// of another are thrown away.
type assembly struct {
	*mirror
	source, target item
	file           vfs.File
	form           form
	pieceSize      int64

	dir     item
	version string
}

func (a *assembly) pieces() int64 { return (a.source.info.Size + a.pieceSize - 1) / a.pieceSize }

func (a *assembly) piece(i int64) item {
	return item{Path: a.dir.Join(fmt.Sprintf("1-%s-%d", a.version, i))}
}

func (a *assembly) length(i int64) int64 { return min(a.pieceSize, a.source.info.Size-i*a.pieceSize) }

// whole is the file that the pieces come to be.
func (a *assembly) whole() item {
	if a.dir.IsLocal() {
		return item{Path: a.dir.Join("1-" + a.version)}
	}
	return a.piece(0)
}

func (a *assembly) run() error {
	size := a.source.info.Size
	a.dir = piecesOf(a.target)
	a.version = tag(a.source.abs(), size, a.source.info.ModTime.UnixNano(), a.form.BlockSize, a.form.Checksum, a.form.Replication, a.form.Mode)
	wanted, joined, err := a.takeStock()
	if err != nil {
		return err
	}
	resumed := size
	for _, i := range wanted {
		resumed -= a.length(i)
	}
	a.progress.bytes.Add(resumed)
	if err := a.copyPieces(wanted); err != nil {
		return err
	}
	if !joined {
		if err := a.join(); err != nil {
			return err
		}
	}
	whole, err := a.look(a.whole().Path)
	if err != nil {
		return err
	}
	// A size and a time do not prove that old pieces are of this source.
	if whole.info.Size != size || resumed > 0 && !a.skipCRC && !a.identical(a.source, whole) {
		return cmp.Or(a.ctx.Err(), a.dir.FS.RemoveAll(a.ctx, a.dir.Name), a.source.error(changedMeanwhile))
	}
	if err := a.seal(a.source, a.file, whole); err != nil {
		return blame(err, whole, a.target)
	}
	if err := whole.FS.Rename(a.lingering, whole.Name, a.target.Name, a.target.exists); err != nil {
		return blame(err, whole, a.target)
	}
	a.count(func(t *tally) { t.ResumedBytes += resumed })
	return cmp.Or(a.target.Dir().SyncDir(), a.dir.FS.RemoveAll(a.lingering, a.dir.Name))
}

// isOwnDir guards a name that anyone can foresee. Whoever owned that directory could
// read the pieces, and change them once they are verified.
func (it item) isOwnDir() bool {
	if !it.IsLocal() {
		return it.isDir() && it.info.Owner == it.client().User()
	}
	var stat unix.Stat_t
	return it.isDir() && unix.Lstat(it.Name, &stat) == nil && int(stat.Uid) == os.Geteuid()
}

// takeStock returns the pieces that are missing, having cleared out all but the others.
func (a *assembly) takeStock() (wanted []int64, joined bool, err error) {
	if a.dir, err = a.look(a.dir.Path); err == nil && !a.dir.isOwnDir() {
		err = cmp.Or(a.dir.FS.RemoveAll(a.ctx, a.dir.Name), a.makeDir(a.dir, 0o700))
	}
	if err != nil {
		return nil, false, err
	}
	found := map[string]item{}
	for entry, err := range a.entries(a.dir) {
		if err != nil {
			return nil, false, err
		}
		found[entry.Name] = entry
	}
	whole := found[a.whole().Name]
	joined = !a.dir.IsLocal() && whole.info.Size == a.source.info.Size
	usable := !a.dir.IsLocal() || whole.exists && whole.info.Mode.IsRegular()
	for i := range a.pieces() {
		if name := a.piece(i).Name; usable && found[name].exists {
			delete(found, name)
			delete(found, whole.Name)
		} else if !joined {
			wanted = append(wanted, i)
		}
	}
	for name := range found {
		if err := a.dir.FS.RemoveAll(a.ctx, name); err != nil {
			return nil, false, err
		}
	}
	return wanted, joined, nil
}

// copyPieces works in the file's own slot, and takes on every other that falls free.
func (a *assembly) copyPieces(wanted []int64) error {
	queue := make(chan int64, len(wanted))
	for _, i := range wanted {
		queue <- i
	}
	close(queue)
	streams, ctx := errgroup.WithContext(a.stopped)
	var stream func() error
	stream = func() error {
		for i := range queue {
			if len(queue) > 0 && a.slots.TryAcquire(a.largeWeight) {
				streams.Go(func() error {
					defer a.slots.Release(a.largeWeight)
					return stream()
				})
			}
			if err := context.Cause(ctx); err != nil {
				return fatal{err}
			}
			if err := a.copyPiece(i); err != nil {
				return err
			}
		}
		return nil
	}
	streams.Go(stream)
	return streams.Wait()
}

func (a *assembly) copyPiece(i int64) error {
	offset, n := i*a.pieceSize, a.length(i)
	if !a.dir.IsLocal() {
		return blame(a.publishRange(a.file, offset, n, a.piece(i), a.form, func(item) error { return nil }), a.piece(i), a.target)
	}
	file, err := os.OpenFile(a.whole().Name, os.O_WRONLY|os.O_CREATE|unix.O_NOFOLLOW, a.form.Mode)
	if err != nil {
		return err
	}
	w, sent := &localFile{file}, a.form.summer()
	if err = a.pourRange(w, offset, a.form, sent, a.file, offset, n); err != nil {
		w.Abort()
	} else if err = w.Close(); err == nil {
		err = a.verify(a.whole(), a.target, offset, n, a.form, sent)
	}
	if err != nil {
		return blame(err, a.whole(), a.target)
	}
	return os.WriteFile(a.piece(i).Name, nil, 0o600)
}

func (a *assembly) join() error {
	if a.dir.IsLocal() {
		return nil
	}
	var rest []string
	for i := int64(1); i < a.pieces(); i++ {
		rest = append(rest, a.piece(i).Name)
	}
	return a.dir.client().Concat(a.ctx, a.whole().Name, rest...)
}
