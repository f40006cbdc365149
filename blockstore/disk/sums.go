package disk

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/net/hadoop/checksum"
)

const (
	chunk = checksum.ChunkSize

	// A page is a unit of checksums. Its trailer says whose they are.
	pageSums  = 1016
	pageBytes = pageSums * checksum.Size

	// maxInline checksums fit in a record, so 16 KiB of data need no page.
	maxInline = 32
)

func chunksFor(bytes int64) int64 { return (bytes + chunk - 1) / chunk }
func pagesFor(sums int64) int64   { return (sums + pageSums - 1) / pageSums }

// pagedFor returns how many checksums a writer puts in pages, for a length.
func pagedFor(length int64) int64 {
	complete := length / chunk
	if inFullPages := complete / pageSums * pageSums; chunksFor(length)-inFullPages <= maxInline {
		return inFullPages
	}
	return complete
}

func crc(p []byte) uint32 { return checksum.CRC32C.Update(0, p) }

// seal ends p with the CRC of the bytes before it.
func seal(p []byte) { binary.BigEndian.PutUint32(p[len(p)-4:], crc(p[:len(p)-4])) }

func isSealed(p []byte) bool { return binary.BigEndian.Uint32(p[len(p)-4:]) == crc(p[:len(p)-4]) }

// A pageName binds a page to its place, so that an intact page fails anywhere
// else, and so does one that an earlier writer left in the same place.
type pageName struct {
	store uint64
	block block.ID
	index int64
	salt  uint32
}

func (n pageName) bytes() (p [unit - pageBytes - 4]byte) {
	binary.BigEndian.PutUint64(p[0:], n.store)
	binary.BigEndian.PutUint64(p[8:], uint64(n.block))
	binary.BigEndian.PutUint64(p[16:], uint64(n.index))
	binary.BigEndian.PutUint32(p[24:], n.salt)
	return p
}

func (s *Store) pageName(id block.ID, index int64, salt uint32) pageName {
	return pageName{binary.BigEndian.Uint64(s.id[:]), id, index, salt}
}

// makePages lays out sums in pages, the first of which has the given name.
func makePages(name pageName, sums []byte) []byte {
	pages := direct.Make(int(pagesFor(int64(len(sums)/checksum.Size))) * unit)
	for page := range slices.Chunk(pages, unit) {
		sums = sums[copy(page[:pageBytes], sums):]
		trailer := name.bytes()
		copy(page[pageBytes:], trailer[:])
		seal(page)
		name.index++
	}
	return pages
}

// readPages fills dst with a replica's checksums from the given one on. list starts at
// the page that holds that one, and the replica has paged checksums in pages.
func (r *Reader) readPages(s *Store, dst []byte, list extents, first, paged int64) error {
	index, skip, cache := first/pageSums, first%pageSums*checksum.Size, r.cache
	key := func(e extent) cacheKey {
		return cacheKey{s.pageName(r.replica.ID, index, e.salt), min(paged-index*pageSums, pageSums)}
	}
	if list.units() > maxCachedRun {
		cache = nil
	}
	for ; len(list) > 0; index, skip = index+1, 0 {
		n := cache.get(dst, key(list[0]), skip)
		if n == 0 {
			break
		} else if n == len(dst) {
			return nil
		}
		dst, list = dst[n:], list.slice(1, list.units())
	}
	total := list.units()
	defer s.heat.read(r.owner(), list, total*unit)
	bounce := direct.Borrow(int(total * unit))
	defer bounce.Return()
	for done, step := int64(0), int64(len(bounce.Bytes)/unit); done < total; done += step {
		for e, pages := range list.slice(done, done+step).spread(bounce.Bytes) {
			if err := s.read(pages, e.offset()); err != nil {
				return err
			}
			for page := range slices.Chunk(pages, unit) {
				if name := key(e).bytes(); !isSealed(page) || string(name[:]) != string(page[pageBytes:unit-4]) {
					return fmt.Errorf("checksums from offset %d on: %w", index*pageSums*chunk, ErrCorrupt)
				}
				cache.put(key(e), page)
				dst = dst[copy(dst, page[skip:pageBytes]):]
				index, skip = index+1, 0
			}
		}
	}
	return nil
}
