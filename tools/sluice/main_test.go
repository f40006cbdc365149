package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// binary is sluice as users build it: without cgo and the race detector.
var binary string

// Checksums of TeraGen's first rows, from the logs of Hadoop jobs.
const (
	checksum655360 = "500a8e9db4238"
	checksum1m     = "7a27e2d0d55de"
	checksum5m     = "2624126f1eb68d"
)

func TestMain(m *testing.M) {
	// Unless the program is linked into the test binary, "go test" answers from
	// its cache after the program has changed.
	runtime.KeepAlive(reflect.ValueOf(main).Pointer())

	run := func() error { return buildAndTest(m) }
	if report := os.Getenv(peakReportVariable); report != "" {
		run = func() error { return reportPeak(report, os.Args[1:]) }
	}
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func buildAndTest(m *testing.M) (err error) {
	dir, err := os.MkdirTemp("", "sluice-test-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	binary = filepath.Join(dir, "sluice")
	build := exec.Command("go", "build", "-race=false", "-buildvcs=false", "-o", binary, ".")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build sluice: %w\n%s", err, output)
	}
	if err := errors.Join(os.Chmod(dir, 0o755), os.Chmod(binary, 0o755)); err != nil { // for other users
		return err
	}
	// Whoever runs the tests may have a cluster of their own.
	if err := errors.Join(os.Setenv("SLUICE_HOME", filepath.Join(dir, "home")), os.Unsetenv("SLUICE_TOKEN_FILE")); err != nil {
		return err
	}
	m.Run()
	return nil
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A shell runs sluice in a directory of its own.
type shell struct {
	t   *testing.T
	dir string

	// adjust, if set, changes each command before it starts.
	adjust func(*exec.Cmd)
}

func newShell(t *testing.T) shell { return shell{t: t, dir: t.TempDir()} }

func (s shell) path(name string) string { return filepath.Join(s.dir, name) }

// A process is one run of sluice. It is killed if its test ends first.
type process struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr bytes.Buffer
}

// start runs sluice with the words of line. A nil stderr is captured.
func (s shell) start(line string, stderr *os.File) *process {
	s.t.Helper()
	p := &process{Cmd: exec.CommandContext(s.t.Context(), binary, strings.Fields(line)...), t: s.t}
	p.Dir, p.Stdout, p.Stderr = s.dir, &p.stdout, &p.stderr
	if stderr != nil {
		p.Stderr = stderr
	}
	if s.adjust != nil {
		s.adjust(p.Cmd)
	}
	check(s.t, p.Start())
	s.t.Cleanup(func() { _ = p.Wait() })
	return p
}

// exits waits for the process to end with a status, which is -1 if it is killed.
func (p *process) exits(status int) {
	p.t.Helper()
	if err := p.Wait(); p.ProcessState.ExitCode() != status {
		p.t.Fatalf("%v ended with %v, want status %d\n%s", p.Args[1:], err, status, &p.stderr)
	}
}

var progressLine = regexp.MustCompile(`(?m)^\w+ \w+: .*(done in|% after) [\d.]+ s\n`)

// fails checks that the process prints no result and one line of error.
func (p *process) fails(pattern string) {
	p.t.Helper()
	p.exits(1)
	message := progressLine.ReplaceAllString(p.stderr.String(), "")
	if want := `^sluice [a-z ]+: ` + pattern + `\n$`; !regexp.MustCompile(want).MatchString(message) || p.stdout.Len() > 0 {
		p.t.Fatalf("%v printed %q and the error %q, want only an error like %q", p.Args[1:], &p.stdout, message, want)
	}
}

func (s shell) fails(line, pattern string) {
	s.t.Helper()
	s.start(line, nil).fails(pattern)
}

// A result is part of what --json prints.
type result struct {
	Rows         int64
	SpilledBytes int64 `json:"spilled_bytes"`
	Stages       []struct {
		Name  string
		Tasks int
	}
	Disk struct{ Direct bool }
}

func (s shell) run(line string) (r result) {
	s.t.Helper()
	p := s.start(line+" --json", nil)
	p.exits(0)
	check(s.t, json.Unmarshal(p.stdout.Bytes(), &r))
	return r
}

// validate checks that dir holds the rows with a checksum, sorted.
func (s shell) validate(dir string, rows int64, checksum string) {
	s.t.Helper()
	if got := s.run("teravalidate " + dir + " --checksum " + checksum).Rows; got != rows {
		s.t.Fatalf("%s has %d rows, want %d", dir, got, rows)
	}
}

// holds checks all the names in a directory, hidden ones too.
func (s shell) holds(dir string, want ...string) {
	s.t.Helper()
	got, err := list(s.path(dir))
	check(s.t, err)
	if !slices.Equal(got, want) {
		s.t.Fatalf("%s holds %q, want %q", dir, got, want)
	}
}

func (s shell) glob(pattern string) []string {
	s.t.Helper()
	matches, err := filepath.Glob(s.path(pattern))
	check(s.t, err)
	return matches
}

func list(dir string) (names []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}
