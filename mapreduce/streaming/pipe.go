package streaming

import (
	"context"
	"errors"
	"io"
	"os/exec"
	"strings"

	"github.com/sluice/sluice/mapreduce"
)

// A Task is a running attempt: any [mapreduce.Emitter].
type Task interface {
	Attempt() mapreduce.Attempt
	Context() context.Context
	Count(counter string, n int64)
	SetStatus(text string)
}

// Pipe runs a shell command within a task of any job that sets [mapreduce.Job.RunsCommands].
// It runs as a mapper does, among the job's files, which are also on its PATH.
//
// feed writes the command's input, and must return the writer's errors. Meanwhile, on
// the same goroutine, output is given each line that the command writes, without its end.
func Pipe(task Task, text string, feed func(io.Writer) error, output func(line []byte) error) error {
	p := &program{
		plan:    &plan{Inputs: []string{""}, Settings: settings{ReporterPrefix: []byte(reporterPrefix), CheckStatus: true}},
		command: command{Role: "command", Text: text, Words: shellWords(task.Attempt().Dir, text)},
		task:    task, output: output,
	}
	defer p.close()
	if p.start() {
		if err := feed(programInput{p}); err != nil && !errors.Is(err, errNotReading) {
			return err
		}
	}
	return p.wait()
}

// shellWords returns what runs a command. One that needs no shell gets none, so that a
// script has the care which [resolve] takes.
func shellWords(dir, text string) []string {
	if words := strings.Fields(text); len(words) > 0 && !strings.ContainsAny(text, "|&;<>()$`\\\"'*?[#~={\n") {
		if _, err := find(dir, words[0]); err == nil {
			return words
		}
	}
	shell := "bash"
	if _, err := exec.LookPath(shell); err != nil {
		shell = "sh"
	}
	return []string{shell, "-c", `PATH="$PWD:$PATH"; ` + text}
}

// errNotReading ends the input of a program that has ended, which [program.wait] then judges.
var errNotReading = errors.New("the command reads no more")

type programInput struct{ *program }

func (in programInput) Write(data []byte) (int, error) {
	if !in.process.Write(data) {
		return 0, errNotReading
	}
	return len(data), nil
}
