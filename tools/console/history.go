package console

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const maxHistory = 1000

// A history is the last statements, one on each line of a file. A prompt works without
// the file, so its errors are dropped.
type history struct {
	path    string
	entries []string // the latest is last
}

func loadHistory(path string) *history {
	text, _ := os.ReadFile(path)
	h := &history{path, strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })}
	if extra := len(h.entries) - maxHistory; extra > 0 {
		h.entries = h.entries[extra:]
		_ = os.WriteFile(path, []byte(strings.Join(h.entries, "\n")+"\n"), 0o600)
	}
	return h
}

// record adds a statement as one line, unless a comment would then swallow the rest of it.
func (h *history) record(lines []string) {
	if !slices.ContainsFunc(lines[:len(lines)-1], func(line string) bool { return strings.Contains(line, "--") }) {
		lines = []string{strings.Join(lines, " ")}
	}
	for _, line := range lines {
		if strings.TrimSpace(line) == "" || len(h.entries) > 0 && line == h.At(0) {
			continue
		}
		h.entries = append(h.entries, line)
		_ = os.MkdirAll(filepath.Dir(h.path), 0o700)
		if file, err := os.OpenFile(h.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
			_, _ = file.WriteString(line + "\n")
			_ = file.Close()
		}
	}
}

// Add is given each line as it is typed, which may be only part of a statement.
func (*history) Add(string) {}

func (h *history) Len() int          { return len(h.entries) }
func (h *history) At(age int) string { return h.entries[len(h.entries)-1-age] }
