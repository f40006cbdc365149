package examples

import (
	"context"
	"iter"

	"github.com/sluice/sluice/mapreduce"
	"github.com/sluice/sluice/mapreduce/examples/internal/match"
)

// Grep counts the matches of a regular expression, or of one of its groups.
type Grep struct {
	Inputs  []string
	Output  string
	Pattern string // in the syntax of [regexp]
	Group   int    // zero is the whole match
}

// Validate reports what is wrong with the pattern or the group, if anything is.
func (g Grep) Validate() error {
	_, err := match.New(g.Pattern, g.Group)
	return err
}

// Job writes one file with a count, a tab and a match on each line. The most
// frequent come first, and those that tie in the order of their bytes.
func (g Grep) Job() *mapreduce.Job { return grep(g) }

var grep = mapreduce.Define("grep", func(g Grep) *mapreduce.Job {
	matches := mapreduce.MapAll(mapreduce.ReadLineBatches(g.Inputs...),
		func(batches iter.Seq2[int64, []byte], out *mapreduce.Emitter[[]byte, int64]) error {
			m, err := match.New(g.Pattern, g.Group)
			if err != nil {
				return mapreduce.Permanent(err)
			}
			for _, lines := range batches {
				for found := range m.All(lines) {
					if out.Emit(found, 1); out.Context().Err() != nil { // one line may take long
						return context.Cause(out.Context())
					}
				}
			}
			return nil
		})
	counted := mapreduce.Reduce(matches, mapreduce.Shuffle[[]byte, int64]{Combine: add},
		func(found []byte, counts mapreduce.Values[int64], out *mapreduce.Emitter[place, mapreduce.None]) error {
			out.Emit(place{-sum(counts), found}, mapreduce.None{})
			return nil
		})
	ordered := mapreduce.Reduce(counted, mapreduce.Shuffle[place, mapreduce.None]{Reducers: 1},
		func(p place, _ mapreduce.Values[mapreduce.None], out *mapreduce.Emitter[int64, []byte]) error {
			out.Emit(-p.NegatedScore, p.Name)
			return nil
		})
	return mapreduce.WriteText(ordered, g.Output)
})

// A place is a key that sorts the highest score first.
type place struct {
	NegatedScore int64
	Name         []byte
}
