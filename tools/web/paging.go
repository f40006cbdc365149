package web

import (
	"cmp"
	"strconv"
)

// number returns a parameter that counts from one, which is also its default.
func (v visit) number(key string) (int, error) {
	n, err := strconv.ParseInt(cmp.Or(v.FormValue(key), "1"), 10, 32)
	if err != nil || n < 1 {
		return 0, badRequest(key + " must be a number from 1 up")
	}
	return int(n), nil
}

// A pager is one page's place in a longer list. First and Last count from one.
type pager struct {
	First    int    `json:"first"`
	Last     int    `json:"last"`
	Total    int    `json:"total"`
	Previous string `json:"previous,omitempty"`
	Next     string `json:"next,omitempty"`
}

// paginate cuts out a page, or the last if there are fewer. Its links lead to a
// path with those keys and values.
func paginate[T any](all []T, page, size int, path string, pairs ...string) ([]T, pager) {
	pages := max((len(all)+size-1)/size, 1)
	page = min(page, pages)
	p := pager{First: (page-1)*size + 1, Last: min(page*size, len(all)), Total: len(all)}
	to := func(page int) string { return link(path, append(pairs, "page", strconv.Itoa(page))...) }
	if page > 1 {
		p.Previous = to(page - 1)
	}
	if page < pages {
		p.Next = to(page + 1)
	}
	return all[p.First-1 : p.Last], p
}

func firstFew[T any](all []T, n int) []T { return all[:min(n, len(all))] }
