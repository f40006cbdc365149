package direct

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

func TestTheKernelsStructuresHaveTheirSizes(t *testing.T) {
	if request, event := unsafe.Sizeof(iocb{}), unsafe.Sizeof(ioEvent{}); request != 64 || event != 32 {
		t.Errorf("an iocb has %d bytes and an event %d", request, event)
	}
}

// randomImage returns an open image, and its content.
func randomImage(t *testing.T, sectors int) (*device, []byte) {
	t.Helper()
	content, path := make([]byte, sectors*Align), filepath.Join(t.TempDir(), "image")
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	d, err := openDevice(path, os.O_RDONLY)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = d.Close() })
	return d, content
}

func TestAReadBlocksIfTheQueueIsFullOrRefusesIt(t *testing.T) {
	d, content := randomImage(t, 1)
	for others, submitted := range map[int32]uint64{0: 1, asyncDepth: 0} {
		queue, got := &aio{pending: map[uint64]*asyncRead{}}, Make(Align) // unknown to the kernel
		queue.inFlight.Store(others)
		if _, err := queue.pread(d.fd, got, 0); err != nil || !bytes.Equal(got, content) {
			t.Errorf("beside %d others, a read gave the wrong bytes: %v", others, err)
		}
		if queue.last != submitted || len(queue.pending) > 0 || queue.inFlight.Load() != others {
			t.Errorf("beside %d others, %d were submitted, %d are pending and %d in flight", others, queue.last, len(queue.pending), queue.inFlight.Load())
		}
	}
}

func TestConcurrentReadsOfADeviceGetTheirOwnBytes(t *testing.T) {
	const sectors = 256
	d, content := randomImage(t, sectors)
	d.reads.Add(1) // so that no read is alone

	var all sync.WaitGroup
	for seed := range uint64(2 * asyncDepth) {
		all.Go(func() {
			random := rand.New(rand.NewPCG(seed, 0))
			for range 4 {
				loan, off := Borrow(1+random.IntN(maxAsyncRead+Align)), random.IntN(sectors+1)*Align
				want := content[off:min(off+len(loan.Bytes), len(content))]
				n, err := d.ReadAt(loan.Bytes, int64(off))
				if !bytes.Equal(loan.Bytes[:n], want) || (err != nil) != (n < len(loan.Bytes)) || err != nil && !errors.Is(err, io.EOF) {
					t.Errorf("reading %d bytes at %d gave %d, %v", len(loan.Bytes), off, n, err)
				}
				loan.Return()
			}
		})
	}
	all.Wait()

	queue := sharedAIO()
	if queue == nil || !d.Direct() {
		t.Skip("no read was asynchronous here")
	}
	if _, err := queue.pread(-1, Make(Align), 0); !errors.Is(err, unix.EBADF) {
		t.Errorf("a request that the kernel refuses gave %v", err)
	}
	if _, err := queue.pread(d.fd, Make(Align), 1); err != nil && !errors.Is(err, unix.EINVAL) { // some file systems allow it
		t.Errorf("an unaligned request gave %v", err)
	}
	queue.mu.Lock()
	defer queue.mu.Unlock()
	if queue.last == 0 || len(queue.pending) > 0 {
		t.Errorf("%d of %d requests are pending", len(queue.pending), queue.last)
	}
}
