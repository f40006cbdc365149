package mapreduce

import (
	"sync"

	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/mapreduce/internal/codec"
	"github.com/sluice/sluice/scheduler/dag"
	"github.com/sluice/sluice/shuffle"
)

// glimpse is about how many bytes a sample reads in one place. Many short
// glimpses divide sorted input evenly, where a few long ones would not.
const glimpse = 16 << 10

// planRanges adds a stage that runs upstream's functions on a sample of its
// input, and broadcasts to it the keys at which the reducers' ranges meet.
func planRanges[K, V any](p *planner, upstream *pipeline[K, V], order func() shuffle.Order, reducers int) func(*attempt) shuffle.Partitioner {
	each := upstream.each
	from := p.add(dag.Stage{Name: "sample", Tasks: 1, Inputs: upstream.Inputs}, p.operator(upstream.stage, func(a *attempt, _ direct.Arena) {
		// Beyond 8,192 reducers both grow with them, to leave each some forty short keys.
		a.samples = min(max(8*reducers, 64), max(2048, reducers/4))
		limit := min(2*a.MaxRecord, max(16<<20, reducers<<11))
		keys, sample := codec.New[K](), shuffle.NewSample(limit, reducers, order())
		each.drain(a, func(key K, _ V) { sample.Add(keys.Encode(key)) })
		for _, cut := range sample.Cuts() {
			a.Payload = appendField(a.Payload, cut)
		}
		a.Counters = nil // the records will be counted when they are read in earnest
	}))
	upstream.addInputs(dag.Edge{From: from, Kind: dag.Broadcast})

	var once sync.Once
	var cuts [][]byte
	return func(a *attempt) shuffle.Partitioner {
		once.Do(func() { cuts = splitFields(a.Broadcasts[from][0]) })
		return shuffle.ByRange(cuts, order())
	}
}
