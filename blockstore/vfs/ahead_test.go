package vfs

import (
	"io/fs"
	"iter"
	"slices"
	"sync/atomic"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestBranchesKeepOrderAndEndTheirListings(t *testing.T) {
	var open atomic.Int64
	count := func(n int) iter.Seq2[int, error] {
		return func(yield func(int, error) bool) {
			open.Add(1)
			defer open.Add(-1)
			for i := range n {
				if !yield(i, nil) {
					return
				}
			}
		}
	}
	for _, last := range []int{0, lookAhead, 3*lookAhead - 1} {
		var got, want []int
		for i := range last + 1 {
			want = append(want, i, i)
		}
		for branch, err := range Branches(count(3*lookAhead), count) {
			check(t, err)
			below := 0
			for _, err := range branch.Below {
				check(t, err)
				below++
			}
			if got = append(got, branch.Entry, below); branch.Entry == last {
				break
			}
		}
		if !slices.Equal(got, want) || open.Load() != 0 {
			t.Errorf("up to %d: got %v, and %d listings are still open", last, got, open.Load())
		}
	}
}

func TestAListingThatFailedEarlyIsTriedInItsTurn(t *testing.T) {
	tries := 0
	one := func(yield func(int, error) bool) { yield(1, nil) }
	locked := func(yield func(int, error) bool) {
		if tries++; tries == 1 {
			yield(0, fs.ErrPermission)
		} else {
			one(yield)
		}
	}
	sum := 0
	for branch, err := range Branches(one, func(int) iter.Seq2[int, error] { return locked }) {
		check(t, err)
		for n, err := range branch.Below {
			check(t, err)
			sum += n
		}
	}
	if sum != 1 {
		t.Errorf("the listing gave %d, want 1", sum)
	}
}
