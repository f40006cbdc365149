package dfs

import (
	"context"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
)

// progress counts what has been copied, and shows it in one line on a terminal.
// The totals grow as the sources are walked.
type progress struct {
	files, totalFiles atomic.Int64
	bytes, totalBytes atomic.Int64
	stop              func()
}

func startProgress(out *console, visible bool) *progress {
	const interval = 250 * time.Millisecond // so a quick copy shows nothing
	p := &progress{stop: func() {}}
	if !visible {
		return p
	}
	quit, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		for start := time.Now(); ; {
			select {
			case <-time.After(interval):
				out.status(p.line(time.Since(start)))
			case <-quit:
				out.status("")
				return
			}
		}
	}()
	p.stop = func() {
		close(quit)
		<-done
	}
	return p
}

func (p *progress) expect(size int64) {
	p.totalFiles.Add(1)
	p.totalBytes.Add(size)
}

func (p *progress) line(elapsed time.Duration) string {
	bytes, total := p.bytes.Load(), p.totalBytes.Load()
	line := humanize.Bytes(uint64(bytes))
	if p.totalFiles.Load() > 1 {
		line = fmt.Sprintf("%s files, %s", humanize.Comma(p.files.Load()), line)
	} else if bytes <= total && total > 0 {
		line += fmt.Sprintf(" of %s (%d%%)", humanize.Bytes(uint64(total)), 100*bytes/total)
	}
	return fmt.Sprintf("%s, %s/s", line, humanize.Bytes(uint64(float64(bytes)/elapsed.Seconds())))
}

// A meteredReader counts bytes, and fails once its context has ended.
type meteredReader struct {
	ctx   context.Context
	r     io.Reader
	count *atomic.Int64
}

func (m meteredReader) Read(p []byte) (int, error) {
	if err := m.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := m.r.Read(p)
	m.count.Add(int64(n))
	return n, err
}

// A meteredWriter does the same for writes.
type meteredWriter struct {
	ctx   context.Context
	w     io.Writer
	count *atomic.Int64
}

func (m meteredWriter) Write(p []byte) (int, error) {
	if err := m.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := m.w.Write(p)
	m.count.Add(int64(n))
	return n, err
}
