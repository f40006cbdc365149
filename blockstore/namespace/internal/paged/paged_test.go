package paged

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"testing"
)

func TestFrozenPoolStaysAsItWas(t *testing.T) {
	const n = 3 * pageLen
	var pool Pool[uint32]
	for i := uint32(1); i <= n; i++ {
		pool.Add(i)
	}
	frozen := pool.Freeze()
	for i := uint32(1); i <= n; i++ {
		pool.Remove(i)
		if got := pool.Add(i + n); got != i {
			t.Fatalf("Add took %d when %d was free", got, i)
		}
	}
	for i := uint32(1); i <= n; i++ {
		if *frozen.Get(i) != i || *pool.Get(i) != i+n {
			t.Fatalf("record %d is %d frozen and %d live", i, *frozen.Get(i), *pool.Get(i))
		}
	}
}

func TestIndexFindsExactlyItsRecords(t *testing.T) {
	const n = 5 * pageLen
	hash := func(record uint32) uint64 { return uint64(record/2) * 0x9e3779b97f4a7c15 >> 20 }
	for _, expected := range []int{0, n / 3} {
		index, held := NewIndex(expected, hash), map[uint32]bool{}
		random := rand.New(rand.NewPCG(1, 2))
		for range 4 * n {
			record := 1 + random.Uint32N(n)
			if held[record] = !held[record]; held[record] {
				index.Add(record)
			} else {
				index.Remove(record)
			}
		}
		for record := uint32(1); record <= n; record++ {
			at, steps := index.First(hash(record)), 0
			for ; at != 0 && at != record; steps++ {
				at = index.Next(at)
			}
			if (at != 0) != held[record] || steps > 20 {
				t.Fatalf("record %d, held %v: found %d after %d steps", record, held[record], at, steps)
			}
		}
	}
}

func TestNamesAgreeWithAMap(t *testing.T) {
	var names Names
	var live []Name
	want, random := map[Name][]byte{}, rand.New(rand.NewPCG(1, 2))
	check := func(names *Names, want map[Name][]byte) {
		for name, text := range want {
			if got := names.Get(name); !bytes.Equal(got, text) {
				t.Fatalf("name %d is %x, want %x", name, got, text)
			}
		}
	}
	for round := range 10 {
		frozen, then := names.Freeze(), maps.Clone(want)
		for range 10_000 {
			// Rounds grow and shrink by turns.
			if len(live) > 0 && random.IntN(10) < 2+round%2*6 {
				i := random.IntN(len(live))
				names.Remove(live[i])
				delete(want, live[i])
				live[i], live = live[len(live)-1], live[:len(live)-1]
				continue
			}
			text := make([]byte, []int{0, 1, 4, 17, 255}[random.IntN(5)])
			for i := range text {
				text[i] = byte(random.Uint32())
			}
			name := names.Add(text)
			if _, taken := want[name]; taken {
				t.Fatalf("name %d was given out twice", name)
			}
			want[name], live = text, append(live, name)
		}
		check(&names, want)
		check(&frozen, then)
	}
}

func TestFreedNamesMakeRoomForOtherLengths(t *testing.T) {
	const slabs = 8
	var names Names
	for _, length := range []int{128, 16, 64, 4} {
		var added []Name
		for range slabs * pageLen / length {
			added = append(added, names.Add(make([]byte, length)))
		}
		for _, name := range added {
			names.Remove(name)
		}
	}
	if got := names.slabs.Highest(); got != slabs || names.Bytes() != 0 {
		t.Errorf("%d slabs were made and %d bytes are left, want %d and 0", got, names.Bytes(), slabs)
	}
}
