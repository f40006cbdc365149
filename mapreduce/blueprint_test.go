package mapreduce

import (
	"strings"
	"testing"
)

var nesting = Define("nesting", func(any) *Job { return new(Job) })

func TestADaemonDecodesNoArgumentsThatMayNestTooDeep(t *testing.T) {
	for size, unfit := range map[int]bool{100: false, 1 << 20: true} {
		job := nesting(strings.Repeat("x", size))
		_, err := (&blueprint{Name: "nesting", Arguments: job.definition.arguments}).job(true)
		if job.unfitForDaemons() != unfit || (err != nil) != unfit {
			t.Errorf("with %d bytes, unfit = %v and the daemon says %v", size, job.unfitForDaemons(), err)
		}
	}
}
