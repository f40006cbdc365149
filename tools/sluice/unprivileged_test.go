package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

func TestUnprivilegedUser(t *testing.T) {
	s := newShell(t)
	if os.Geteuid() == 0 {
		const nobody = 65534
		check(t, os.Chmod(filepath.Dir(s.dir), 0o755))
		check(t, os.Chown(s.dir, nobody, nobody))
		s.adjust = func(cmd *exec.Cmd) {
			cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		}
	}
	s.sortWithSpills()

	check(t, os.Mkdir(s.path("closed"), 0))
	s.fails("terasort closed again", "input closed: permission denied; check the path and its permissions")
	for _, glob := range []string{"*/part-m-*", "*/part-m-00000"} {
		s.fails("terasort "+glob+" again", "input closed: permission denied; check the path and its permissions")
	}
	s.fails("terasort in closed/again", "create output closed/again: permission denied; choose a place that you can write to")
	s.fails("terasort in again --scratch closed", "use closed for scratch space: .*permission denied; name a directory that you can write to")
	s.holds(".", "closed", "in", "out")
	check(t, os.Remove(s.path("closed")))
}
