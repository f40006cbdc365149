package disk

import (
	"bytes"
	"testing"

	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/net/hadoop/checksum"
)

func TestCachedChecksumsCostNoRequest(t *testing.T) {
	device, watcher := direct.Watch(formatted(t, 256<<20, 1))
	s, data, cache := open(t, device), content(1, 3<<20), new(SumsCache)
	check(t, put(s, 1, data))
	const page = pageSums * chunk
	for _, tt := range []struct {
		name      string
		cache     *SumsCache
		off, size int
		pages     uint64
	}{
		{"the first read of a page", cache, page + chunk, chunk, 1},
		{"the second", cache, page, 4096, 0},
		{"one that goes on into the next page", cache, 2*page - chunk, 2 * chunk, 1},
		{"a long read", cache, page, 5 * page, 5},
		{"which has added nothing", cache, 3 * page, chunk, 1},
		{"a reader without the cache", nil, page, chunk, 1},
	} {
		r, err := s.NewReader(1)
		check(t, err)
		r.SetCache(tt.cache)
		before, got := watcher.Totals().ReadBytes, make([]byte, checksum.Len(tt.size, chunk))
		check(t, r.ReadSums(got, int64(tt.off)))
		pages := (watcher.Totals().ReadBytes - before) / unit
		if right := bytes.Equal(got, r.Kind().Append(nil, data[tt.off:][:tt.size], chunk)); pages != tt.pages || !right {
			t.Errorf("%s read %d pages, want %d; its checksums are right: %v", tt.name, pages, tt.pages, right)
		}
	}
}

func TestTheCacheForgetsItsOldestPage(t *testing.T) {
	cache, page := new(SumsCache), make([]byte, unit)
	key := func(i int64) cacheKey { return cacheKey{pageName{index: i}, pageSums} }
	for i := range int64(cachedPages + 1) {
		cache.put(key(i), page)
	}
	if len(cache.index) != cachedPages || cache.get(page, key(0), 0) > 0 || cache.get(page, key(1), 0) != pageBytes {
		t.Errorf("it holds %d pages, or the wrong ones", len(cache.index))
	}
}

// sharedCache outlasts every growth, cut, crash and reuse of an ID in the model.
var sharedCache SumsCache

// wantCachedSums checks that the cache yields the checksums of data, which r has.
func wantCachedSums(t tester, r *Reader, data []byte) {
	t.Helper()
	r.SetCache(&sharedCache)
	defer r.SetCache(nil)
	for off := 0; off < len(data); off += 2 * pageSums * chunk {
		want := r.Kind().Append(nil, data[off:min(off+2*pageSums*chunk, len(data))], chunk)
		got := make([]byte, len(want))
		if check(t, r.ReadSums(got, int64(off))); !bytes.Equal(got, want) {
			t.Fatalf("the cached checksums at offset %d are not the data's", off)
		}
	}
}
