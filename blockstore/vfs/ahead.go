package vfs

import "iter"

// lookAhead is how many entries of a directory may have a page of their own
// listing in memory before their turn.
const lookAhead = 16

// A Branch is an entry of a directory, and the listing of what is below it. That
// is nil for a file, and can be ranged over once, before the next branch.
type Branch[T, U any] struct {
	Entry T
	Below iter.Seq2[U, error]
}

// Branches yields entries in order, having started the listings that below gives
// for the next few. So a walk of many small directories does not wait for each.
// A listing that failed early is tried again in its turn, as the walk may have
// changed its permissions by then.
func Branches[T, U any](entries iter.Seq2[T, error], below func(T) iter.Seq2[U, error]) iter.Seq2[Branch[T, U], error] {
	return func(yield func(Branch[T, U], error) bool) {
		type pending struct {
			Branch[T, U]
			err  error
			stop func()
		}
		var queue []pending
		defer func() {
			for _, p := range queue {
				p.stop()
			}
		}()
		drainTo := func(left int) bool {
			for ; len(queue) > left; queue = queue[1:] {
				if !yield(queue[0].Branch, queue[0].err) {
					return false
				}
				queue[0].stop()
			}
			return true
		}
		for entry, err := range entries {
			p := pending{Branch: Branch[T, U]{Entry: entry}, err: err, stop: func() {}}
			if err == nil {
				if listing := below(entry); listing != nil {
					p.Below, p.stop = begin(listing)
				}
			}
			if queue = append(queue, p); !drainTo(lookAhead) {
				return
			}
		}
		drainTo(0)
	}
}

// begin fetches the first entry of a listing in the background.
func begin[U any](listing iter.Seq2[U, error]) (rest iter.Seq2[U, error], stop func()) {
	next, stopPulling := iter.Pull2(listing)
	var (
		entry U
		err   error
		more  bool
	)
	ready := make(chan struct{})
	go func() {
		defer close(ready)
		entry, err, more = next()
	}()
	rest = func(yield func(U, error) bool) {
		if <-ready; err != nil {
			listing(yield)
			return
		}
		for more && yield(entry, err) {
			entry, err, more = next()
		}
	}
	return rest, func() {
		<-ready
		stopPulling()
	}
}
