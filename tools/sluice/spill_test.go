package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// spillingSort has no stage before its map, so [shell.hold] keeps it from
// reading its spills back.
const spillingSort = "terasort in out --memory 8MiB --maps 1 --reducers 1 --scratch scratch"

// awaitSpill opens the nameless scratch file of p once its start is written.
func (s shell) awaitSpill(p *process) (spill *os.File) {
	s.t.Helper()
	scratch, err := filepath.EvalSymlinks(s.path("scratch"))
	check(s.t, err)
	await(s.t, "the scratch file", func() bool {
		descriptors, err := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", p.Process.Pid))
		check(s.t, err)
		for _, descriptor := range descriptors {
			if target, _ := os.Readlink(descriptor); strings.HasPrefix(target, scratch+"/") {
				spill, err = os.OpenFile(descriptor, os.O_RDWR|os.O_SYNC, 0)
				check(s.t, err)
				return true
			}
		}
		return false
	})
	await(s.t, "a spill", func() bool {
		var start [64]byte
		_, err := spill.ReadAt(start[:], 0)
		return err == nil && start != [64]byte{}
	})
	return spill
}

func TestDamagedSpill(t *testing.T) {
	for _, compression := range []string{"none", "lz4"} {
		t.Run(compression, func(t *testing.T) {
			s := newShell(t)
			s.run("teragen 200k in")
			check(t, os.Mkdir(s.path("scratch"), 0o777))
			p, release := s.hold(spillingSort + " --compress " + compression)

			const offset = 50 // within the first record
			spill, b := s.awaitSpill(p), []byte{0}
			_, err := spill.ReadAt(b, offset)
			check(t, err)
			_, err = spill.WriteAt([]byte{b[0] ^ 1}, offset)
			check(t, err)
			check(t, spill.Close())

			release()
			p.fails(".*spill is damaged .*; check the memory and the disk of scratch, then run the job again")
			s.holds(".", "in", "scratch")
			s.holds("scratch")
		})
	}
}
