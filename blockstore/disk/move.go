package disk

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/net/hadoop/checksum"
)

// movePiece is how much of a replica is read at once to be copied or verified.
const movePiece = 1 << 20

// IsRemnant reports whether a replica is what a crash left of a [Store.Import].
func IsRemnant(replica block.Replica) bool { return replica.Generation == 0 && !replica.Finalized }

// Import copies another store's replica, verifying it, and returns the writer that
// ends or continues the copy. Until it is whole, a copy is recorded under
// generation 0, so that no crash leaves a part that passes for the replica. pace is
// called before each piece, and ends the copy with its error. If Import fails, the
// caller deletes what is left.
func (s *Store) Import(from *Reader, pace func(bytes int) error) (*Writer, error) {
	w, err := s.create(from.replica.ID, record{generation: from.replica.Generation, kind: from.kind, lineage: from.lineage}, true)
	if err != nil {
		return nil, err
	}
	err = from.eachPiece(func(data, sums []byte) error {
		if err := pace(len(data)); err != nil {
			return err
		}
		return w.Append(data, sums)
	})
	if err != nil {
		w.abort(errDeleted)
		return nil, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.partial = false
	return w, nil
}

// Verify compares the whole replica with its checksums.
func (r *Reader) Verify() error { return r.eachPiece(func(_, _ []byte) error { return nil }) }

func (r *Reader) eachPiece(visit func(data, sums []byte) error) error {
	buffer := direct.Make(int(min(movePiece, r.replica.Length)))
	for off := int64(0); off < r.replica.Length; off += movePiece {
		data := buffer[:min(movePiece, r.replica.Length-off)]
		sums, err := r.ReadVerified(data, off)
		if err == nil {
			err = visit(data, sums)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ReadVerified fills data with whole chunks, or up to the replica's end, and
// returns their checksums. It fails with [ErrCorrupt] unless they agree.
func (r *Reader) ReadVerified(data []byte, off int64) ([]byte, error) {
	sums := make([]byte, checksum.Len(len(data), chunk))
	if err := r.ReadSums(sums, off); err != nil {
		return nil, err
	}
	if n, err := r.ReadAt(data, off); n < len(data) {
		return nil, err
	}
	if good := r.kind.Verify(sums, data, chunk); good < len(data) {
		return nil, fmt.Errorf("read %v at offset %d: %w", r.replica.ID, off+int64(good), ErrCorrupt)
	}
	return sums, nil
}

// follow returns the store that a replica has moved to, if err says that s no
// longer has it. The copy has the same lineage, by which the Reader knows it.
func (r *Reader) follow(s *Store, err error) *Store {
	if s.locate == nil || !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrClosed) {
		return nil
	}
	next := s.locate(r.replica.ID)
	if next == nil || next == s {
		return nil
	}
	r.store.Store(next)
	return next
}
