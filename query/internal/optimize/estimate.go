package optimize

import (
	"slices"

	"github.com/sluice/sluice/query/internal/expr"
	"github.com/sluice/sluice/query/internal/format"
	"github.com/sluice/sluice/query/internal/plan"
)

// An estimate is a guess at a node's rows, from the sizes of the tables alone.
type estimate struct {
	rows    float64
	columns []guess
}

// A guess is an estimate of one column.
type guess struct {
	width float64 // in bytes

	// domain bounds its distinct values, by the rows of the table that it comes from. Of two
	// columns that are joined, that with the smaller is taken to be its table's key.
	domain float64
}

const (
	unknownRows  = 1e12
	unknownWidth = 16

	// leastShare is the least that a filter is believed to keep, as conditions are seldom independent.
	leastShare = 0.01
)

func bounded(rows float64) float64 { return min(max(rows, 1), 1e30) }

func (e estimate) bytes() float64 {
	width := 1.0
	for _, c := range e.columns {
		width += c.width
	}
	return e.rows * width
}

// of guesses at an expression over the columns.
func (e estimate) of(x *expr.Expr) guess {
	refs := used(nil, x)
	s := guess{width: float64(len(x.Value.Bytes)), domain: 1}
	for _, c := range pick(e.columns, refs) {
		s.width, s.domain = s.width+c.width, bounded(s.domain*c.domain)
	}
	if len(refs) > 1 {
		s.domain = min(s.domain, e.rows)
	}
	if x.Op != expr.OpRef && !x.Type.InBytes() {
		s.width = 8
	}
	return s
}

// share guesses how many of the rows pass a condition, which may be nil.
func share(cond *expr.Expr) float64 {
	if cond == nil {
		return 1
	}
	switch cond.Op {
	case "and", "or":
		all, none := 1.0, 1.0
		for _, part := range mapped(cond.Args, share) {
			all, none = all*part, none*(1-part)
		}
		if cond.Op == "and" {
			return max(all, leastShare)
		}
		return 1 - none
	case "=", "<=>", "isnull":
		return 0.1
	case "in":
		return min(0.1*float64(len(cond.Args)-1), 0.5)
	case "<", "<=", ">", ">=", "like", "rlike":
		return 1.0 / 3
	default:
		return 0.9
	}
}

func (o *optimizer) estimate(n plan.Node) estimate {
	e, known := o.estimates[n]
	if !known {
		e = o.derive(n, mapped(n.Inputs(), o.estimate))
		e.rows = bounded(e.rows)
		o.estimates[n] = e
	}
	return e
}

func (o *optimizer) derive(n plan.Node, in []estimate) estimate {
	opaque := func(rows float64) estimate {
		return estimate{rows, slices.Repeat([]guess{{unknownWidth, bounded(rows)}}, len(n.Fields()))}
	}
	switch n := n.(type) {
	case *plan.Scan:
		size := o.size(n.Table)
		e := opaque(float64(size.Rows))
		for i, picked := range n.Columns {
			if picked < len(size.Widths) {
				e.columns[i].width = size.Widths[picked]
			}
		}
		return estimate{e.rows * share(n.Filter), e.columns}
	case *plan.Values:
		return opaque(float64(len(n.Rows)))
	case *plan.Filter:
		return estimate{in[0].rows * share(n.Condition), in[0].columns}
	case *plan.Project:
		return estimate{in[0].rows, mapped(n.Exprs, in[0].of)}
	case *plan.Aggregate:
		keys, groups := mapped(n.Keys, in[0].of), 1.0
		for _, key := range keys {
			groups = min(groups*key.domain, in[0].rows)
		}
		e := opaque(groups)
		copy(e.columns, keys)
		for i, call := range n.Calls {
			if call.Type.Fields != nil { // a bag holds all of its group's rows
				e.columns[len(keys)+i].width = in[0].bytes() / groups
			}
		}
		return e
	case *plan.Join:
		return guessJoin(n, in[0], in[1])
	case *plan.Sort:
		return in[0]
	case *plan.Limit:
		return estimate{min(in[0].rows, float64(n.Count)), in[0].columns}
	case *plan.Union:
		e := estimate{columns: make([]guess, len(in[0].columns))}
		for _, part := range in {
			e.rows += part.rows
			for i, c := range part.columns {
				e.columns[i] = guess{max(e.columns[i].width, c.width), e.columns[i].domain + c.domain}
			}
		}
		return e
	default: // a Flatten or a Stream
		return opaque(in[0].bytes() / 4)
	}
}

func guessJoin(n *plan.Join, left, right estimate) estimate {
	domain := 1.0
	for i, key := range n.LeftKeys {
		domain = max(domain, min(left.of(key).domain, right.of(n.RightKeys[i]).domain))
	}
	rows := left.rows * right.rows / domain * share(n.On)
	if n.Kind&plan.LeftOuter != 0 {
		rows = max(rows, left.rows)
	}
	if n.Kind&plan.RightOuter != 0 {
		rows = max(rows, right.rows)
	}
	return estimate{rows, slices.Concat(left.columns, right.columns)}
}

// A tableKey tells whether two scans have the same files and fields.
type tableKey struct {
	partitions *format.Partition
	count      int
	name       string
}

func (o *optimizer) size(t format.Table) format.Size {
	if len(t.Partitions) == 0 {
		return format.Size{}
	}
	key := tableKey{&t.Partitions[0], len(t.Partitions), t.Name}
	if _, known := o.tables[key]; !known {
		o.tables[key] = format.Size{Rows: unknownRows}
		if o.Estimate != nil {
			if size, err := o.Estimate(t); err == nil {
				o.tables[key] = size
			}
		}
	}
	return o.tables[key]
}
