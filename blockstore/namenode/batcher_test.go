package namenode

import (
	"fmt"
	"sync"
	"testing"

	"github.com/sluice/sluice/blockstore/namespace"
)

// The writers stop one after another, so batches wait for some who never come.
func TestWritersThatShareFlushesGetTheirOwnAnswers(t *testing.T) {
	r := newRig(t, 0, Options{})
	var writers sync.WaitGroup
	for writer := range 2 * fullBatch {
		writers.Go(func() {
			for i := range writer {
				mkdirs := &namespace.Mkdirs{Path: fmt.Sprintf("/%d-%d", writer, i), Mode: namespace.Mode(writer)}
				result, err := r.node.execute(&namespace.Entry{Caller: namespace.Caller{User: "admin", Superuser: true}, Command: mkdirs})
				if err != nil || result.Status.Mode != mkdirs.Mode {
					t.Errorf("%s has mode %o, and the error is %v", mkdirs.Path, result.Status.Mode, err)
				}
			}
		})
	}
	writers.Wait()
	want := r.stat("/").GetChildren()
	r.restart()
	same(t, "directories after a restart", r.stat("/").GetChildren(), want)
}
