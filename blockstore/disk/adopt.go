package disk

import (
	"cmp"

	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/net/hadoop/checksum"
)

// minAdopted is the least for which a request of its own costs less than a copy.
const minAdopted = 256 << 10

// Adopt is [Writer.Append], but has the disk write from data itself if that is
// large and aligned. data must stay as it is until release is called, which
// happens once, on any goroutine, and also if Adopt fails.
func (w *Writer) Adopt(data, sums []byte, release func()) error {
	if w.adopt(data, sums, release) {
		return nil
	}
	defer release()
	return w.Append(data, sums)
}

// adopt leaves it to Append to report what is wrong.
func (w *Writer) adopt(data, sums []byte, release func()) bool {
	if len(data) < minAdopted || len(data)%unit != 0 || !direct.IsAligned(data) || len(sums) != checksum.Len(len(data), chunk) {
		return false
	}
	w.endLoan()
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.pending) > 0 || cmp.Or(w.err, w.store.Err()) != nil || w.makeRoom(w.Len()+int64(len(data))) != nil {
		return false
	}
	w.dropBuffer()
	w.scheduleFlush()
	w.sums = append(w.sums, sums...)
	w.length.Add(int64(len(data)))
	w.launchFull(data, release)
	return true
}
