package expr

import (
	"bytes"
	"slices"

	"github.com/sluice/sluice/query/internal/column"
)

// The steps of Pig's nested FOREACH, each of which makes a bag of some of another's tuples.
func init() {
	define(map[string]binder{
		"$baglimit":    shorthand("any, int", bindBagLimit),
		"$bagpresent":  shorthand("any, int", bindBagPresent),
		"$bagdistinct": shorthand("any", bindBagDistinct),
		"$bagsort":     shorthand("any, int...", bindBagSort),
	})
}

// A member is an encoded tuple of a bag, with the bytes that it sorts by.
type member struct{ tuple, key []byte }

// rearrange makes the call give the tuples that choose returns. appendKey may be nil.
func (c *call) rearrange(appendKey func(dst []byte, tuple *column.Batch) []byte, choose func(r *row, all []member) []member) error {
	c.result = c.args[0].Type
	tuple := column.NewBatch(column.Types(c.result.Fields))
	var all []member
	var keys []byte
	c.run = perRow(func(r *row) {
		all, keys = all[:0], keys[:0]
		for bag := r.text(0); len(bag) > 0; {
			tuple.Clear()
			rest, start := tuple.Decode(bag), len(keys)
			if appendKey != nil {
				keys = appendKey(keys, tuple)
			}
			all, bag = append(all, member{bag[:len(bag)-len(rest)], keys[start:]}), rest
		}
		for _, m := range choose(r, all) {
			r.put(m.tuple)
		}
	})
	return c.expect(column.Bag)
}

func bindBagLimit(c *call) error {
	return c.rearrange(nil, func(r *row, all []member) []member { return all[:max(min(r.int(1), int64(len(all))), 0)] })
}

// bindBagPresent keeps the tuples in which a field is not NULL.
func bindBagPresent(c *call) error {
	index, err := c.constant(1, 0, len(c.args[0].Type.Fields)-1)
	if err != nil {
		return err
	}
	return c.rearrange(func(dst []byte, tuple *column.Batch) []byte {
		return append(dst, byte(bit(tuple.Columns[index].IsNull(0))))
	}, func(_ *row, all []member) []member {
		return slices.DeleteFunc(all, func(m member) bool { return m.key[0] != 0 })
	})
}

func bindBagDistinct(c *call) error {
	return c.rearrange(nil, func(_ *row, all []member) []member {
		slices.SortFunc(all, func(a, b member) int { return bytes.Compare(a.tuple, b.tuple) })
		return slices.CompactFunc(all, func(a, b member) bool { return bytes.Equal(a.tuple, b.tuple) })
	})
}

// bindBagSort takes fields numbered from 1, which are negative to descend. Ties go by the whole
// tuple, so that the result does not depend on the order in which the bag was gathered.
func bindBagSort(c *call) (err error) {
	width, numbers := len(c.args[0].Type.Fields), make([]int, len(c.args)-1)
	for i := range numbers {
		if numbers[i], err = c.constant(i+1, -width, width); err != nil {
			return err
		} else if numbers[i] == 0 {
			return errMalformed
		}
	}
	return c.rearrange(func(dst []byte, tuple *column.Batch) []byte {
		for _, n := range numbers {
			dst = tuple.Columns[max(n, -n)-1].Encode(dst, 0, column.Order{Descending: n < 0, NullsLast: n < 0})
		}
		return tuple.Encode(dst, 0)
	}, func(_ *row, all []member) []member {
		slices.SortFunc(all, func(a, b member) int { return bytes.Compare(a.key, b.key) })
		return all
	})
}
