package direct

import (
	"os"
	"sync"
)

// An Output is a new file that is written from start to end.
type Output struct {
	*Writer
	file *growingFile
}

// Create creates a file that must not exist yet. Its writes wait in buffer.
// Errors call it name, since a path that is to be renamed would only puzzle.
func Create(path, name string, queue *Queue, buffer []byte) (*Output, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, &os.PathError{Op: "create", Path: name, Err: Cause(err)}
	}
	growing := &growingFile{File: adopt(file, name, true)}
	return &Output{NewWriter(growing, queue, buffer), growing}, nil
}

// Commit makes everything written so far durable. No write may follow it.
func (o *Output) Commit() error {
	if err := o.Finish(); err != nil || o.Len() == 0 {
		return err
	}
	if err := o.file.file.Truncate(o.Len()); err != nil {
		return o.file.failed("truncate", Cause(err))
	}
	return o.file.Sync()
}

// Close waits for writes in flight and closes the file.
func (o *Output) Close() error {
	o.Drain()
	return o.file.Close()
}

// A growingFile allocates ahead of its writes, because file systems run
// writes that extend a file one at a time.
type growingFile struct {
	*File
	mu        sync.Mutex
	allocated int64
}

func (f *growingFile) WriteAt(p []byte, off int64) (int, error) {
	const maxStep = 64 << 20
	f.mu.Lock()
	if end := off + int64(len(p)); off > 0 && end > f.allocated {
		// Space that is taken ahead and never written must not starve other files.
		free, _ := FreeSpace(f.file.Name())
		end += min(end, maxStep, free/1024)
		_ = f.Allocate(f.allocated, end-f.allocated) // the write itself may still fit
		f.allocated = end
	}
	f.mu.Unlock()
	return f.File.WriteAt(p, off)
}
