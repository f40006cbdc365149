package streaming

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"github.com/sluice/sluice/mapreduce"
	"github.com/sluice/sluice/mapreduce/streaming/internal/process"
)

// A program is a command that runs for one attempt. It starts with its first
// line of input, when the attempt knows which file that is from.
type program struct {
	plan    *plan
	command command
	task    Task
	output  func(line []byte) error

	attempt  mapreduce.Attempt
	dir      string // its own
	reporter reporter
	process  *process.Process
	startErr error
}

// start reports whether the program has been started, now or before.
func (p *program) start() bool {
	if p.process != nil || p.startErr != nil {
		return p.startErr == nil
	}
	p.attempt = p.task.Attempt()
	p.reporter = reporter{task: p.task, log: p.attempt.Log, prefix: p.plan.Settings.ReporterPrefix}
	err := p.launch()
	if err != nil {
		p.startErr = fmt.Errorf("%s cannot start: %w", p.command, err)
		if errno, _ := errors.AsType[syscall.Errno](err); !errno.Temporary() && errno != syscall.ENOMEM && errno != syscall.ETXTBSY {
			p.startErr = mapreduce.Permanent(p.startErr)
		}
	}
	return err == nil
}

func (p *program) launch() (err error) {
	if p.dir, err = p.plan.newDirectory(p.attempt.Dir); err != nil {
		return err
	}
	executable, args, err := resolve(p.dir, p.command.Words)
	if err != nil {
		return err
	}
	p.process, err = process.Start(p.task.Context(), process.Options{
		Path: executable, Args: args, Dir: p.dir, Environment: p.plan.environment(p.attempt, p.dir, p.command.Role != reducerRole),
		Output: p.output, MaxLine: p.attempt.MaxRecord, Diagnostics: p.reporter.read, Timeout: p.plan.Settings.Timeout,
	})
	return err
}

// writeLine reports whether to go on. If not, wait says whether anything is wrong.
func (p *program) writeLine(key, separator, value []byte) bool {
	return (p.process != nil || p.start()) && p.process.WriteLine(key, separator, value)
}

func (p *program) close() {
	if p.process != nil {
		p.process.Close()
	}
	_ = os.RemoveAll(p.dir) // what is left goes with the shipped files
}

// wait ends the program's input, and says how it failed, if it did.
func (p *program) wait() error {
	if p.process == nil {
		return p.startErr
	}
	status, err := p.process.Wait()
	switch {
	case errors.Is(err, process.ErrLineTooLong):
		return mapreduce.Permanent(p.failure(fmt.Sprintf("wrote a line of over %s", humanize.IBytes(uint64(p.attempt.MaxRecord))),
			"a line may fill a sixteenth of a task's memory; give the job more memory or fewer workers"))
	case errors.Is(err, process.ErrTimeout):
		return p.failure(fmt.Sprintf("neither read nor wrote for %v, and was killed", p.plan.Settings.Timeout),
			"if it needs longer, let it write to standard error now and then, or set -D mapreduce.task.timeout=MILLISECONDS (0 for no limit)")
	case err != nil:
		return fmt.Errorf("%s: %w", p.command, err)
	case status.Signaled():
		return p.failure(fmt.Sprintf("was killed by %s (%v)", unix.SignalName(status.Signal()), status.Signal()))
	case status.ExitStatus() == 0 || !p.plan.Settings.CheckStatus:
		return nil
	}
	err = p.failure(fmt.Sprintf("exited with status %d", status.ExitStatus()),
		append(oddities(p.attempt.Dir, p.command.Words), p.command.Advice...)...)
	const cannotExecute, notFound = 126, 127 // from a shell or env
	if status.ExitStatus() == cannotExecute || status.ExitStatus() == notFound {
		return mapreduce.Permanent(err)
	}
	return err
}

func (p *program) failure(what string, notes ...string) error {
	var text strings.Builder
	fmt.Fprintf(&text, "%s %s", p.command, what)
	for _, span := range p.attempt.Input {
		fmt.Fprintf(&text, "\n  input:  %s, bytes %d to %d", span.File, span.Start, span.End)
	}
	if p.command.Role == reducerRole {
		fmt.Fprintf(&text, "\n  input:  partition %d of %d", p.attempt.Task, p.attempt.Tasks)
	}
	for _, line := range p.reporter.lastLines() {
		fmt.Fprintf(&text, "\n  stderr: %s", line)
	}
	for _, note := range notes {
		fmt.Fprintf(&text, "\n  note:   %s", note)
	}
	return errors.New(text.String())
}
