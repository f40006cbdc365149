package dfs

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sluice/sluice/blockstore/vfs"
)

// A localFile is a [vfs.Writer] that is durable when it is closed, as a cluster's is.
type localFile struct{ *os.File }

func openLocal(name string, flag int, mode fs.FileMode) (vfs.Writer, error) {
	file, err := os.OpenFile(name, os.O_WRONLY|flag, mode)
	if err != nil {
		return nil, err
	}
	return &localFile{file}, nil
}

func (f *localFile) Close() error { return cmp.Or(syncIfPossible(f.File), f.File.Close()) }
func (f *localFile) Abort()       { _ = f.File.Close() }

func syncIfPossible(file *os.File) error {
	if err := file.Sync(); !errors.Is(err, unix.EINVAL) { // which pipes and terminals answer
		return err
	}
	return nil
}

// interruptible returns a reader of r that does not wait on a silent pipe or
// terminal once ctx has ended.
func interruptible(ctx context.Context, r io.Reader) io.Reader {
	file, ok := r.(*os.File)
	if !ok {
		return r
	}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		return r
	}
	return pollingReader{ctx, file}
}

// A pipeWriter gives up on a reader that takes nothing, such as a pager, once ctx
// has ended. The write stays blocked until the process exits.
type pipeWriter struct {
	ctx  context.Context
	pipe *os.File
}

// abandonable returns a writer to w that cannot outlast an interrupt for long.
func abandonable(ctx context.Context, w io.Writer) io.Writer {
	if file, ok := w.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0 {
			return pipeWriter{ctx, file}
		}
	}
	return w
}

func (w pipeWriter) Write(p []byte) (int, error) {
	const patience = 250 * time.Millisecond
	var n int
	done := make(chan error, 1)
	go func() {
		var err error
		n, err = w.pipe.Write(p)
		done <- err
	}()
	select {
	case err := <-done:
		return n, err
	case <-w.ctx.Done():
	}
	select {
	case err := <-done:
		return n, err
	case <-time.After(patience):
		return 0, w.ctx.Err()
	}
}

// A pollingReader polls because standard input is shared with other processes,
// which would not expect it to be made non-blocking for the sake of a deadline.
type pollingReader struct {
	ctx  context.Context
	file *os.File
}

func (r pollingReader) Read(p []byte) (int, error) {
	const patience = 50 // milliseconds
	readable := []unix.PollFd{{Fd: int32(r.file.Fd()), Events: unix.POLLIN}}
	for r.ctx.Err() == nil {
		if n, err := unix.Poll(readable, patience); n > 0 || err != nil && !errors.Is(err, unix.EINTR) {
			return r.file.Read(p)
		}
	}
	return 0, r.ctx.Err()
}
