package direct

import (
	"os"
	"testing"
)

func TestAFullPipeIsNoFailure(t *testing.T) {
	d, _ := randomImage(t, 1)
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = r.Close(), w.Close() }()
	for n := 1; n > 0; {
		if n, err = d.Splice(int(w.Fd()), 0, Align); err != nil {
			t.Fatal(err)
		}
	}
}
