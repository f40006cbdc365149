package dfs

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/blockstore/vfs"
)

const notRegular = "Is not a regular file"

// isSpecial reports whether an item is a pipe, a device or a socket.
func (it item) isSpecial() bool { return it.info.Mode.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 }

// grace is how long calls may go on after an interrupt, to leave things tidy.
const grace = 5 * time.Second

// A transfer moves the bytes of files. It is safe for concurrent use.
type transfer struct {
	*command
	progress *progress

	// signature starts the random part of each draft's name.
	signature string

	// mirrors says that -pa also takes from a target the entries that its source lacks.
	mirrors bool

	// lingering outlasts an interrupt. A creation that was merely abandoned could
	// take effect after the removal that is meant to undo it.
	lingering context.Context
	close     func()
}

func (c *command) newTransfer(sources []item) *transfer {
	lingering, cancel := context.WithCancel(context.WithoutCancel(c.ctx))
	forget := context.AfterFunc(c.ctx, func() { time.AfterFunc(grace, cancel) })
	typedIn := len(sources) == 1 && sources[0].isStream && isTerminal(c.stdin)
	p := startProgress(c.console, c.errIsTerminal && !typedIn && os.Getenv("TERM") != "dumb")
	return &transfer{command: c, progress: p, lingering: lingering, close: func() {
		p.stop()
		forget()
		cancel()
	}}
}

// copyFile gives target the bytes of source, and the attributes that -p names.
func (t *transfer) copyFile(source, target item) error {
	options := blockstore.CreateOptions{Mode: t.draftMode(source, newFileMode), NeedParent: true}
	if t.flags.has("l") {
		options.Replication = 1
	}
	err := t.opening(source, func(r io.Reader) error {
		return t.publish(target, options, func(w vfs.Writer) error {
			file, fromCluster := r.(*blockstore.File)
			if disk, toDisk := w.(*localFile); fromCluster && toDisk && !target.isSpecial() && file.Size() >= largeFile {
				return t.download(disk, file, source.info.BlockSize)
			}
			return t.pour(w, r)
		})
	})
	if err != nil || target.isSpecial() {
		return err
	}
	t.progress.files.Add(1)
	return t.preserve(source, target)
}

// draftMode narrows the usual mode of a copy whose permissions are to be kept, so
// that a secret is not on show while it is copied.
func (t *transfer) draftMode(source item, usual fs.FileMode) fs.FileMode {
	if !t.preserves('p') {
		return usual
	}
	if source.info.HasACL && t.preserves('a') {
		return usual & 0o700 // the group's bits are the mask, and the group may have less
	}
	return usual & (source.info.Mode | 0o700)
}

// opening calls read with the bytes of a source.
func (t *transfer) opening(source item, read func(io.Reader) error) error {
	if source.isStream {
		return read(t.stdin)
	}
	return t.reading(source, func(file vfs.File) error {
		if !source.IsLocal() || source.info.Size <= longestRead {
			return read(file)
		}
		whole := section(file, 0, wholeFile)
		defer whole.Close() //nolint:errcheck // it was only read
		return read(whole)
	})
}

// send adds the bytes of a source to w.
func (t *transfer) send(w vfs.Writer, source item) error {
	err := t.opening(source, func(r io.Reader) error { return t.pour(w, r) })
	t.progress.files.Add(1)
	return err
}

// pour copies through the buffers that the cluster's side has anyway.
func (t *transfer) pour(w vfs.Writer, r io.Reader) (err error) {
	if file, ok := r.(*blockstore.File); ok {
		_, err = file.WriteTo(meteredWriter{t.ctx, w, &t.progress.bytes})
	} else {
		_, err = w.ReadFrom(meteredReader{t.ctx, interruptible(t.ctx, r), &t.progress.bytes})
	}
	return err
}

// publish makes target hold what fill writes, durably and in one step. If it
// fails, target is as it was.
func (t *transfer) publish(target item, options blockstore.CreateOptions, fill func(vfs.Writer) error) error {
	return t.publishIf(target, options, fill, func(item) error { return nil })
}

// publishIf is publish for a draft that has to be approved once it is whole.
func (t *transfer) publishIf(target item, options blockstore.CreateOptions, fill func(vfs.Writer) error, approve func(draft item) error) error {
	if target.isSpecial() { // such as /dev/null, which must not be replaced
		w, err := openLocal(target.Name, 0, 0)
		if err != nil {
			return err
		}
		return cmp.Or(fill(w), w.Close())
	}
	draft := item{Path: target.Dir().Join(draftName(target.base(), t.signature))}
	if t.flags.has("d") && !target.exists {
		draft = target
	}
	w, err := t.create(t.lingering, draft, options)
	if err != nil {
		return blame(err, draft, target)
	}
	if file, ok := w.(*localFile); ok {
		release, _ := hold(file.File) // where locks do not work, a sweep removes nothing
		defer release()
	}
	// An interrupt also ends the program that feeds a pipe, which looks like the end of the data.
	if err = cmp.Or(fill(w), t.ctx.Err()); err != nil {
		w.Abort()
	} else if err = cmp.Or(w.Close(), t.ctx.Err()); err == nil {
		err = approve(draft)
	}
	if err == nil && draft.Name != target.Name {
		err = target.FS.Rename(t.lingering, draft.Name, target.Name, target.exists || t.flags.has("f"))
		if errors.Is(err, fs.ErrExist) {
			err = target.error(exists)
		}
	}
	if err != nil {
		t.discard(draft)
	}
	return blame(err, draft, target)
}
