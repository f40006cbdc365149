package disk

import "sync"

const (
	// cachedPages take 16 MiB, and are the checksums of 2 GB.
	cachedPages = 4096

	// maxCachedRun is how many pages a read of 1 MiB may need. A longer read has
	// little to gain, and would push out what short ones need.
	maxCachedRun = 4
)

// A SumsCache keeps pages of checksums that were found intact, so that a short read of
// much used data costs the disk one request and not two. Many stores may share it. It is
// safe for concurrent use, the zero value is empty, and a nil one keeps nothing.
type SumsCache struct {
	mu    sync.Mutex
	index map[cacheKey]*cachedPage
	ring  []*cachedPage
	next  int // the oldest, once the ring is full
}

// A cacheKey never names other checksums, so nothing needs to be struck out. A writer
// only adds to a page, and the next writer has another salt.
type cacheKey struct {
	pageName
	count int64 // of the checksums that the page was known to hold
}

type cachedPage struct {
	key  cacheKey
	sums [pageBytes]byte
}

// get copies a page's checksums to dst, less their first skip bytes. It returns how many
// bytes that was, which is none if it lacks the page.
func (c *SumsCache) get(dst []byte, key cacheKey, skip int64) int {
	if c == nil {
		return 0
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if page := c.index[key]; page != nil {
		return copy(dst, page.sums[skip:])
	}
	return 0
}

func (c *SumsCache) put(key cacheKey, sums []byte) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.index[key] != nil {
		return
	} else if c.index == nil {
		c.index = map[cacheKey]*cachedPage{}
	}
	if len(c.ring) < cachedPages {
		c.ring = append(c.ring, new(cachedPage))
	}
	page := c.ring[c.next]
	c.next = (c.next + 1) % cachedPages
	delete(c.index, page.key)
	page.key, c.index[key] = key, page
	copy(page.sums[:], sums)
}

// SetCache has short reads of checksums use a cache. It must precede them. Whoever
// means to check the disk does without.
func (r *Reader) SetCache(cache *SumsCache) { r.cache = cache }
