package task_test

import (
	"context"
	"errors"
	"regexp"
	"runtime"
	"syscall"
	"testing"

	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/scheduler/task"
)

func TestEveryWayOfEndingIsOneError(t *testing.T) {
	for _, tt := range []struct {
		name string
		end  func() error
		want string
	}{
		{"an error", func() error { return errors.New("bad record") }, `^bad record$`},
		{"an abort", func() error { task.Abort(errors.New("bad spill")); return nil }, `^bad spill$`},
		{"a panic", func() error { panic("boom") }, `^panic: boom\n\tat .*task_test\.go:\d+\)$`},
		{"a run-time error", func() error { return []error{}[len(t.Name())] }, `^panic: .*out of range.*\n\tat .*task_test\.go:\d+\)$`},
		{"the goroutine's exit", func() error { runtime.Goexit(); return nil }, `goroutine exited`},
		{"a full disk", func() error { return syscall.ENOSPC }, `^the disk is full: .*free some space`},
	} {
		t.Run(tt.name, func(t *testing.T) {
			result, err := task.Run(t.Context(), func(_ context.Context, t *task.Task) error {
				t.OutputRecords = 1
				return tt.end()
			}, task.Env{Queue: new(direct.Queue)})
			if err == nil || !regexp.MustCompile(tt.want).MatchString(err.Error()) || result.OutputRecords != 0 {
				t.Fatalf("Run = %+v, %q; want nothing and %q", result, err, tt.want)
			}
		})
	}
}
