package console

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/sluice/sluice/query"
)

// maxLine is the most characters that the editor takes on a line. It drops the others silently.
const maxLine = 4096

var errLongLine = fmt.Errorf("a line at the prompt has at most %d characters; break it, or run a file with -f", maxLine)

// A Prompt asks for statements on a terminal, and runs them.
type Prompt struct {
	Name     string // what it shows
	Language query.Language
	History  string // the path of a file

	Terminal *os.File
	Screen   io.Writer

	// Run's errors are shown, and do not end the prompt.
	Run func(context.Context, query.Script) error
}

// Loop returns when the user leaves, or ctx ends.
func (p Prompt) Loop(ctx context.Context) error {
	keys, restore, err := openKeyboard(ctx, p.Terminal)
	if err != nil {
		return fmt.Errorf("set up the terminal: %w", err)
	}
	defer restore()
	past := loadHistory(p.History)
	for ctx.Err() == nil {
		lines, err := p.read(keys, past)
		switch {
		case err == nil:
			past.record(lines)
			err = keys.during(func(ctx context.Context) error { return p.Run(ctx, p.script(lines)) })
		case errors.Is(err, io.EOF):
			return ctx.Err()
		case errors.Is(err, errInterrupted):
			continue
		}
		if err != nil {
			fmt.Fprintln(p.Screen, err)
		}
	}
	return ctx.Err()
}

func (p Prompt) script(lines []string) query.Script {
	return query.Script{Language: p.Language, Text: strings.Join(lines, "\n")}
}

// read returns the lines of whole statements, or io.EOF if the user leaves.
func (p Prompt) read(keys *keyboard, past *history) (lines []string, _ error) {
	for prompt := p.Name + "> "; ; prompt = strings.Repeat(" ", len(p.Name)) + "> " {
		line, err := p.readLine(keys, past, prompt)
		if errors.Is(err, errLongLine) {
			keys.discard() // the rest of a pasted statement must not run alone
			return nil, err
		} else if err != nil {
			fmt.Fprintln(p.Screen)
			return nil, err
		}
		if word := strings.ToLower(strings.Trim(line, "; \t")); len(lines) == 0 && (word == "quit" || word == "exit") {
			return nil, io.EOF
		}
		if lines = append(lines, line); p.script(lines).Complete() {
			return lines, nil
		}
	}
}

func (p Prompt) readLine(keys *keyboard, past *history, prompt string) (string, error) {
	editor := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{keys, p.Screen}, prompt)
	if width, height, err := term.GetSize(int(p.Terminal.Fd())); err == nil && width > 0 {
		_ = editor.SetSize(width, height) // ReadLine meets the same error
	}
	overflowed := false
	editor.History = past
	editor.AutoCompleteCallback = func(line string, at int, key rune) (string, int, bool) {
		overflowed = overflowed || len(line) >= maxLine && utf8.RuneCountInString(line) >= maxLine
		return line[:at] + "\t" + line[at:], at + 1, key == '\t' && !overflowed // which it would drop too
	}
	line, err := editor.ReadLine()
	if overflowed && err == nil {
		return "", errLongLine
	}
	return line, err
}
