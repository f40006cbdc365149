package console

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"sync"

	"golang.org/x/sys/unix"
)

const controlC = 3

var errInterrupted = errors.New("interrupted")

// A keyboard reads a terminal all the time, so that Ctrl-C stops a statement and not the
// process, and what is typed or pasted meanwhile waits its turn.
type keyboard struct {
	ctx   context.Context
	typed chan struct{} // signals a change of the fields below

	mu    sync.Mutex
	keys  []byte
	ended bool
	stop  context.CancelCauseFunc // of the running statement, or nil
}

// openKeyboard has the terminal pass on each key without showing it, until restore is called.
func openKeyboard(ctx context.Context, terminal *os.File) (k *keyboard, restore func(), err error) {
	fd := int(terminal.Fd())
	usual, err := unix.IoctlGetTermios(fd, unix.TCGETS)
	if err != nil {
		return nil, nil, err
	}
	direct := *usual
	direct.Iflag &^= unix.ICRNL
	direct.Lflag &^= unix.ECHO | unix.ICANON | unix.IEXTEN
	direct.Cc[unix.VINTR], direct.Cc[unix.VMIN], direct.Cc[unix.VTIME] = 0, 1, 0
	if err := unix.IoctlSetTermios(fd, unix.TCSETS, &direct); err != nil {
		return nil, nil, err
	}
	resumed, done := make(chan os.Signal, 1), make(chan struct{})
	signal.Notify(resumed, unix.SIGCONT) // after Ctrl-Z, the shell has set its own modes
	go func() {
		defer close(done)
		for range resumed {
			_ = unix.IoctlSetTermios(fd, unix.TCSETS, &direct)
		}
	}()
	k = &keyboard{ctx: ctx, typed: make(chan struct{}, 1)}
	go k.listen(terminal)
	return k, func() {
		signal.Stop(resumed)
		close(resumed)
		<-done
		_ = unix.IoctlSetTermios(fd, unix.TCSETS, usual) // the terminal may have gone
	}, nil
}

func (k *keyboard) listen(terminal io.Reader) {
	buffer := make([]byte, 4096)
	for ended := false; !ended; {
		n, err := terminal.Read(buffer)
		ended = err != nil
		k.mu.Lock()
		k.keys, k.ended = append(k.keys, buffer[:n]...), ended
		k.heedInterrupt()
		k.mu.Unlock()
		select {
		case k.typed <- struct{}{}:
		default:
		}
	}
}

// heedInterrupt stops the running statement at a Ctrl-C, and drops those that were typed before it.
func (k *keyboard) heedInterrupt() {
	if at := bytes.LastIndexByte(k.keys, controlC); at >= 0 && k.stop != nil {
		k.stop(errInterrupted)
		k.keys = k.keys[at+1:]
	}
}

// Read returns at most one line's keys, as a reader would hold on to more. Ctrl-C is errInterrupted.
func (k *keyboard) Read(p []byte) (int, error) {
	for {
		if n, err := k.take(p); n > 0 || err != nil {
			return n, err
		}
		select {
		case <-k.typed:
		case <-k.ctx.Done():
			return 0, io.EOF
		}
	}
}

func (k *keyboard) take(p []byte) (n int, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	switch keys := k.keys; {
	case len(keys) == 0 && k.ended:
		return 0, io.EOF
	case len(keys) > 0 && keys[0] == controlC:
		k.keys = keys[1:]
		return 0, errInterrupted
	default:
		if end := bytes.IndexAny(keys, "\r\n\x03"); end >= 0 && keys[end] == controlC {
			keys = keys[:end]
		} else if end >= 0 {
			keys = keys[:end+1]
		}
		n = copy(p, keys)
		k.keys = k.keys[n:]
		return n, nil
	}
}

// discard drops the keys that are waiting.
func (k *keyboard) discard() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.keys = nil
}

// during calls run with a context that Ctrl-C ends.
func (k *keyboard) during(run func(context.Context) error) error {
	ctx, stop := context.WithCancelCause(k.ctx)
	defer stop(nil)
	k.setStop(stop)
	defer k.setStop(nil)
	err := run(ctx)
	if cause := context.Cause(ctx); errors.Is(err, context.Canceled) && cause != nil {
		return cause
	}
	return err
}

func (k *keyboard) setStop(stop context.CancelCauseFunc) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.stop = stop
	k.heedInterrupt()
}
