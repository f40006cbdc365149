package task

import (
	"fmt"
	"reflect"
	"runtime"
	"strings"
)

// panicSite, called while panicking, lists the frames from the panic up to the
// engine's own code, which is what the author of a job needs of the stack.
func panicSite() string {
	const maxFrames = 8
	module := strings.TrimSuffix(reflect.TypeFor[Task]().PkgPath(), "scheduler/task")
	var pcs [64]uintptr
	frames := runtime.CallersFrames(pcs[:runtime.Callers(3, pcs[:])])
	var site []string
	for more := true; more && len(site) < maxFrames; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if strings.HasPrefix(frame.Function, "runtime.") {
			continue
		}
		if len(site) > 0 && strings.HasPrefix(frame.Function, module) {
			break
		}
		site = append(site, fmt.Sprintf("\n\tat %s (%s:%d)", frame.Function, frame.File, frame.Line))
	}
	return strings.Join(site, "")
}
