package client

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/sluice/sluice/scheduler/container"
)

func TestAStrippedProgramRuns(t *testing.T) {
	self, err := os.ReadFile(container.Executable)
	if err != nil {
		t.Fatal(err)
	}
	strip := func(program []byte) []byte {
		r, size := stripped(bytes.NewReader(program), int64(len(program)))
		content, err := io.ReadAll(r)
		if err != nil || int64(len(content)) != size {
			t.Fatalf("read %d bytes of %d: %v", len(content), size, err)
		}
		return content
	}
	for _, whole := range [][]byte{nil, []byte("#!/bin/sh"), append(bytes.Clone(self), "an archive"...)} {
		if !bytes.Equal(strip(whole), whole) {
			t.Errorf("a file of %d bytes was changed", len(whole))
		}
	}
	short, path := strip(self), filepath.Join(t.TempDir(), "program")
	if err := os.WriteFile(path, short, 0o700); err != nil {
		t.Fatal(err)
	}
	if output, err := exec.CommandContext(t.Context(), path, "-test.list=.").CombinedOutput(); err != nil || len(short) >= len(self) || !bytes.Contains(output, []byte(t.Name())) {
		t.Errorf("%d bytes of %d printed %q: %v", len(short), len(self), output, err)
	}
}
