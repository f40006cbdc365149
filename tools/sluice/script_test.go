package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestScripts runs the files in testdata, which show what a user sees.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", filepath.Dir(binary)+":"+env.Getenv("PATH"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": command(exits), "json": command(jsonFields), "holds": command(holds),
			"write": command(write), "parts": command(parts),
		},
	})
}

func command(run func(ts *testscript.TestScript, first string, rest []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) == 0 {
			ts.Fatalf("this command takes arguments, and no !")
		}
		run(ts, args[0], args[1:])
	}
}

// "exits STATUS PROGRAM ARG..." runs a program that must fail with that status.
func exits(ts *testscript.TestScript, status string, line []string) {
	err := ts.Exec(line[0], line[1:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != status {
		ts.Fatalf("ended with %v, want status %s", err, status)
	}
}

// "json FILE PATH=REGEXP..." checks that a file is one JSON value, and matches
// the whole JSON text of fields such as stages.0.name.
func jsonFields(ts *testscript.TestScript, file string, fields []string) {
	for _, field := range fields {
		path, pattern, _ := strings.Cut(field, "=")
		value := json.RawMessage(ts.ReadFile(file))
		for name := range strings.SplitSeq(path, ".") {
			if index, err := strconv.Atoi(name); err == nil {
				var array []json.RawMessage
				ts.Check(json.Unmarshal(value, &array))
				value = array[index]
			} else {
				var object map[string]json.RawMessage
				ts.Check(json.Unmarshal(value, &object))
				value = object[name]
			}
		}
		if !regexp.MustCompile("^(" + pattern + ")$").Match(value) {
			ts.Fatalf("%s is %s, want %s", path, value, pattern)
		}
	}
}

// "holds DIR NAME..." checks all the names in a directory, hidden ones too.
func holds(ts *testscript.TestScript, dir string, want []string) {
	got, err := list(ts.MkAbs(dir))
	ts.Check(err)
	got = slices.DeleteFunc(got, func(name string) bool { return name == ".tmp" }) // the script's TMPDIR
	if !slices.Equal(got, want) {
		ts.Fatalf("%s holds %q, want %q", dir, got, want)
	}
}

// "write FILE TEXT..." joins texts with Go's escapes into a file.
func write(ts *testscript.TestScript, file string, texts []string) {
	data, err := strconv.Unquote(`"` + strings.Join(texts, "") + `"`)
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(file), []byte(data), 0o666))
}

// "parts DIR" prints a job's output files in name order.
func parts(ts *testscript.TestScript, dir string, _ []string) {
	files, err := filepath.Glob(filepath.Join(ts.MkAbs(dir), "part-*"))
	ts.Check(err)
	if len(files) == 0 {
		ts.Fatalf("%s holds no output", dir)
	}
	for _, file := range files {
		_, err := fmt.Fprint(ts.Stdout(), ts.ReadFile(file))
		ts.Check(err)
	}
}
