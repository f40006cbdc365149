package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// A typist uses sluice on a terminal.
type typist struct {
	*process
	screen *os.File
	shown  chan string
	unread string
}

func (s shell) prompt(line string) *typist {
	terminal, screen := s.newTerminal()
	s.adjust = func(cmd *exec.Cmd) {
		cmd.Stdin, cmd.Stdout, cmd.Env = terminal, terminal, append(os.Environ(), "SLUICE_HOME="+s.path("home"))
	}
	y := &typist{process: s.start(line, terminal), screen: screen, shown: make(chan string, 1<<16)}
	check(s.t, terminal.Close())
	s.t.Cleanup(func() { _ = screen.Close() })
	go func() {
		defer close(y.shown)
		for buffer := make([]byte, 4096); ; {
			n, err := screen.Read(buffer)
			if y.shown <- string(buffer[:n]); err != nil {
				return
			}
		}
	}()
	y.types("", `^\w+> $`)
	return y
}

// types sends keys, and waits until what the screen has shown since matches a pattern.
func (y *typist) types(keys, pattern string) {
	y.t.Helper()
	_, err := y.screen.WriteString(keys)
	check(y.t, err)
	for want := regexp.MustCompile("(?s)" + pattern); !want.MatchString(y.unread); {
		select {
		case more, open := <-y.shown:
			if y.unread += strings.ReplaceAll(more, "\r", ""); !open {
				y.t.Fatalf("sluice ended with the screen %q, want %q", y.unread, pattern)
			}
		case <-time.After(time.Minute):
			y.t.Fatalf("the screen has %q, want %q", y.unread, pattern)
		}
	}
	y.unread = ""
}

func TestPrompt(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	y := s.prompt("sql")
	y.types("SELECT\t'日本' AS place,\r12 AS n, 'a\\u001bb' AS text;\r", `\nplace   n  text\n-----  --  ----\n日本   12  a\?b\nsql> $`)
	y.types("SELECT nothing;\r", `there is no column nothing\n  SELECT nothing;\n         \^\nsql> $`)
	y.types("DROP TABLE\r\x03", `\nsql> $`)
	y.types("SET hivevar:a=41;\rSELECT ${a} + 1;\r", `\n 42\nsql> $`)
	y.types("SELECT '"+strings.Repeat("x", 4100)+"';\r", `at most 4096 characters.*sql> $`)
	y.types("\x04", ``)
	y.exits(0)

	modes, err := unix.IoctlGetTermios(int(y.screen.Fd()), unix.TCGETS)
	if check(t, err); modes.Lflag&unix.ECHO == 0 || modes.Cc[unix.VINTR] == 0 {
		t.Errorf("the terminal was left with the modes %+v", modes)
	}
	if info, err := os.Stat(s.path("home/sql_history")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the history is %v, %v; want a private file", info, err)
	}

	const up = "\x1b[A"
	y = s.prompt("sql")
	y.types(strings.Repeat(up, 4)+"\r", `日本   12  a\?b\nsql> $`)
	y.types("quit;\r", ``)
	y.exits(0)
}

func TestCtrlCAtThePromptStopsOnlyTheStatement(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	check(t, os.WriteFile(s.path("in"), []byte("a\n"), 0o666))
	y := s.prompt("pig -q")
	y.types("a = LOAD 'in'; b = STREAM a THROUGH `echo $((40 + 2)) >&2; sleep 600`;\rSTORE b INTO 'out';\r", `\n42\n`)
	y.types("DUMP b;\r\x03", `interrupted\npig> $`)
	y.types("DUMP a;\r", `\na\npig> $`)
	y.types("exit\r", ``)
	y.exits(0)
	if names, err := list(s.dir); err != nil || strings.Join(names, " ") != "home in" {
		t.Errorf("the directory holds %q, %v; want nothing of the STORE", names, err)
	}
}
