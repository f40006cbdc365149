// Package process runs a program as a filter of lines.
//
// One goroutine serves all three of the program's pipes with poll(2). So nothing
// that the program does with them can deadlock, its output is handled on the
// goroutine that feeds it, and a line costs no system call or hand-over. The
// program and its children end when the [Process] is closed, when its context
// ends, or when this process dies. A Process is not safe for concurrent use.
package process

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// batch is how many bytes move in one system call, and pipeSize lets the
	// program work on some batches while others are being made and used.
	batch    = 128 << 10
	pipeSize = 4 * batch

	// linger is how long the program's children may go on writing after it.
	linger = 2 * time.Second
)

// Options describe a program to [Start].
type Options struct {
	Path        string
	Args        []string // from the program's name
	Dir         string
	Environment []string

	// Output gets each line of standard output, without its LF, CRLF or CR, and
	// MaxLine bounds their length. Diagnostics gets standard error, in whole
	// lines unless one is very long. Neither may keep the bytes.
	Output      func(line []byte) error
	MaxLine     int
	Diagnostics func(lines []byte)

	// Timeout is how long the program may keep its caller waiting without
	// reading or writing anything. Zero means for ever.
	Timeout time.Duration
}

// A Process is a running program.
type Process struct {
	ctx context.Context

	stdin, stdout, stderr descriptor
	exited                descriptor              // a pipe that ends when the program has
	state                 func() *os.ProcessState // waits for that
	kill                  func()
	unwatch               func() bool

	watchdog    watchdog
	input       []byte
	output      lines
	diagnostics diagnostics
	err         error
}

// Start starts a program. The caller must call [Process.Close].
func Start(ctx context.Context, options Options) (_ *Process, err error) {
	p := &Process{
		ctx: ctx, input: make([]byte, 0, batch),
		stdin: closed, stdout: closed, stderr: closed, exited: closed,
		output:      lines{each: options.Output, limit: options.MaxLine},
		diagnostics: diagnostics{each: options.Diagnostics},
	}
	stdin, stdinErr := p.stdin.open(writeEnd, pipeSize)
	stdout, stdoutErr := p.stdout.open(readEnd, pipeSize)
	stderr, stderrErr := p.stderr.open(readEnd, 0)
	running, runningErr := p.exited.open(readEnd, 0)
	p.watchdog = watchdog{timeout: options.Timeout, input: stdin}
	cmd := &exec.Cmd{
		Path: options.Path, Args: options.Args, Dir: options.Dir, Env: options.Environment,
		Stdin: stdin, Stdout: stdout, Stderr: stderr, SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
	}
	if err = errors.Join(stdinErr, stdoutErr, stderrErr, runningErr); err == nil {
		err = cmd.Start()
	}
	_ = errors.Join(stdout.Close(), stderr.Close()) // the program has its own
	if err != nil {
		_ = running.Close()
		p.closePipes()
		return nil, err
	}
	p.kill, err = tether(cmd.Process.Pid)
	p.state = sync.OnceValue(func() *os.ProcessState {
		_, _ = cmd.Wait(), running.Close() // the state says it all
		return cmd.ProcessState
	})
	go p.state()
	p.unwatch = context.AfterFunc(ctx, p.kill)
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// Close kills whatever still runs, and waits for the program to be gone.
func (p *Process) Close() {
	p.unwatch()
	p.kill()
	p.closePipes()
	p.state()
}

func (p *Process) closePipes() {
	for _, d := range []*descriptor{&p.stdin, &p.stdout, &p.stderr, &p.exited} {
		d.close()
	}
	_ = p.watchdog.input.Close()
}

// WriteLine gives the program one line, which is its parts joined. It reports
// whether to go on: if not, [Process.Wait] says whether anything went wrong.
func (p *Process) WriteLine(key, separator, value []byte) bool {
	if len(p.input)+len(key)+len(separator)+len(value) >= batch && !p.flush() {
		return false
	}
	p.input = append(append(append(append(p.input, key...), separator...), value...), '\n')
	return true
}

// Write is [Process.WriteLine] for any bytes.
func (p *Process) Write(data []byte) bool {
	p.input = append(p.input, data...)
	return len(p.input) < batch/2 || p.flush()
}

// flush reports whether the program is still reading.
func (p *Process) flush() bool {
	reading := func() bool { return p.err == nil && p.stdin != closed && p.exited != closed }
	for unsent := p.input; len(unsent) > 0 && reading(); {
		unsent = unsent[p.exchange(unsent, p.watchdog.period()):]
	}
	p.input = p.input[:0]
	return reading()
}

// Wait ends the program's input, passes on the rest of its output, and returns
// how it ended. The error is about the pipes, the output or the context.
func (p *Process) Wait() (syscall.WaitStatus, error) {
	p.flush()
	p.stdin.close()
	for p.err == nil && p.exited != closed {
		p.exchange(nil, p.watchdog.period())
	}
	if p.err != nil {
		return 0, p.err
	}
	state := p.state()
	if state == nil {
		return 0, errors.New("its exit status was lost")
	}
	p.drain(state.Success())
	if p.err == nil {
		p.err = p.output.finish()
	}
	p.diagnostics.finish()
	status, _ := state.Sys().(syscall.WaitStatus)
	return status, p.err
}

// drain reads what is left when the program has exited. Its children may keep
// the pipes open, so it cannot simply read to their ends.
func (p *Process) drain(succeeded bool) {
	own := p.output.total + p.stdout.buffered()
	for p.err == nil && p.output.total < own {
		p.exchange(nil, -1)
	}
	for deadline := time.Now().Add(linger); succeeded && p.err == nil && p.stdout != closed; {
		left := time.Until(deadline)
		if left <= 0 {
			if p.output.total > own {
				p.err = fmt.Errorf("it left a child that was still writing %v later; make it wait for its children", linger)
			}
			break
		}
		p.exchange(nil, int(left.Milliseconds())+1)
	}
	p.kill()
	for left := p.stderr.buffered(); left > 0 && p.err == nil; {
		left -= int64(p.readDiagnostics())
	}
}

// exchange waits until a pipe is ready, serves each that is, and returns how
// much of input it sent. Cancellation wakes it by killing the program.
func (p *Process) exchange(input []byte, timeoutMillis int) (sent int) {
	polls := [...]unix.PollFd{
		{Fd: int32(p.stdin), Events: unix.POLLOUT},
		{Fd: int32(p.stdout), Events: unix.POLLIN},
		{Fd: int32(p.stderr), Events: unix.POLLIN},
		{Fd: int32(p.exited), Events: unix.POLLIN},
	}
	ready, err := unix.Poll(polls[:], timeoutMillis)
	if p.check(err); err == nil && p.exited != closed {
		p.check(p.watchdog.note(ready > 0))
	}
	if p.check(context.Cause(p.ctx)); p.err != nil {
		return 0
	}
	if polls[0].Revents != 0 {
		sent, err = p.stdin.write(input)
		p.check(err)
	}
	if polls[1].Revents != 0 {
		n, err := p.stdout.read(p.output.room())
		p.check(err)
		p.check(p.output.add(n))
	}
	if polls[2].Revents != 0 {
		p.readDiagnostics()
	}
	if polls[3].Revents != 0 {
		p.exited.close()
	}
	return sent
}

func (p *Process) readDiagnostics() int {
	n, err := p.stderr.read(p.diagnostics.room())
	p.check(err)
	p.diagnostics.add(n)
	return n
}

// check keeps the first error that matters.
func (p *Process) check(err error) {
	if p.err == nil && !errors.Is(err, unix.EINTR) && !errors.Is(err, unix.EAGAIN) {
		p.err = err
	}
}
