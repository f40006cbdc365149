package dfs

import (
	"bufio"
	"io"
	"strings"
)

// callsAtOnce is how many calls of one verb may wait for the cluster, whose
// NameNode then commits them together.
const callsAtOnce = 32

// An outcome prints the result of a call, or returns its error.
type outcome func() error

// overlap starts a call, and goes on. Outcomes run on the verb's own goroutine and
// in the order of their calls, so the output is that of one call after another.
func (c *command) overlap(call func() outcome) error {
	if err := c.settleTo(callsAtOnce - 1); err != nil {
		return err
	}
	done := make(chan outcome, 1)
	c.calls = append(c.calls, done)
	go func() { done <- call() }()
	return nil
}

// aside is overlap for a step that prints a few lines as it goes.
func (c *command) aside(step func(*command) error) error {
	return c.overlap(func() outcome {
		var out, notes strings.Builder
		held := &console{out: bufio.NewWriterSize(&out, 256), outIsTerminal: c.outIsTerminal, err: &notes, errIsTerminal: c.errIsTerminal}
		err := step(&command{console: held, settings: c.settings, ctx: c.ctx, verb: c.verb, flags: c.flags})
		_ = held.flush() // to memory
		return func() error {
			for line := range strings.Lines(notes.String()) {
				c.notef("%s", strings.TrimSuffix(line, "\n"))
			}
			if _, outErr := io.WriteString(c, out.String()); err == nil {
				return outErr
			}
			return err
		}
	})
}

// settle waits for every call, and runs their outcomes.
func (c *command) settle() error { return c.settleTo(0) }

// settleTo leaves so many calls under way, or none if the command must end.
func (c *command) settleTo(left int) (err error) {
	for len(c.calls) > left {
		finish := <-c.calls[0]
		c.calls = c.calls[1:]
		if err == nil {
			err = c.triage(finish())
		}
		if err != nil {
			left = 0
		}
	}
	return err
}

// apply runs a step that changes an item. Files overlap. A directory waits its
// turn, since what happens to it may decide what can be done below it.
func (c *command) apply(it item, step func(*command) error) error {
	if !it.isDir() && !it.IsLocal() {
		return c.aside(step)
	}
	if err := c.settle(); err != nil {
		return err
	}
	return step(c)
}
