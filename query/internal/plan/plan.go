// Package plan is the logical plan that both languages are translated to.
//
// A plan is a tree of plain data, which travels to a cluster as it is. Expressions
// refer to their node's input by position. A node is never changed once it is made,
// so it may stand in several places.
package plan

import (
	"github.com/sluice/sluice/query/internal/aggregate"
	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/expr"
	"github.com/sluice/sluice/query/internal/format"
)

// A Node is a step that makes rows.
type Node interface {
	// Fields describes the rows. The names are only for people, and may repeat.
	Fields() []column.Field
	Inputs() []Node
}

// Scan reads the files of a table.
type Scan struct {
	Table format.Table

	// Columns picks and orders the output from the table's fields. Filter, unless it
	// is nil, is over those fields too, and so may use some that are not picked.
	Columns []int
	Filter  *expr.Expr
}

// Values is rows that the plan itself holds.
type Values struct {
	Schema []column.Field
	Rows   [][]column.Value
}

// Filter keeps the rows for which Condition is true.
type Filter struct {
	Input     Node
	Condition *expr.Expr
}

// Project computes a row from each row. It keeps their order, as Filter and Flatten do.
type Project struct {
	Input Node
	Exprs []*expr.Expr
	Names []string
}

// Aggregate makes a row of the keys and then the calls for each value of the keys, among
// which NULLs are equal. Without keys it makes one row, even of no input.
type Aggregate struct {
	Input Node
	Keys  []*expr.Expr
	Calls []aggregate.Call
}

// A JoinKind says which rows a join keeps though they match nothing.
type JoinKind uint8

// The kinds of join.
const (
	Inner      JoinKind = 0
	LeftOuter  JoinKind = 1
	RightOuter JoinKind = 2
	FullOuter           = LeftOuter | RightOuter
)

// Join pairs the rows whose keys are equal and not NULL, and for which On is true.
// Its columns, which On refers to, are Left's and then Right's.
type Join struct {
	Left, Right Node
	Kind        JoinKind
	On          *expr.Expr // nil means true

	// The optimizer sets the rest. Each side's keys are over that side, and have the
	// other's types. Broadcast sends Right, which is not kept unmatched, to all of Left's tasks.
	LeftKeys, RightKeys []*expr.Expr
	Broadcast           bool
}

// Sort orders the rows.
type Sort struct {
	Input Node
	Keys  []SortKey
}

// A SortKey is one of the values that a Sort compares.
type SortKey struct {
	Expr  *expr.Expr
	Order column.Order
}

// Limit keeps Count rows after the first Offset, in their order if they have one.
type Limit struct {
	Input         Node
	Offset, Count int64
}

// Union is all the rows of its parts, whose columns have the same types.
type Union struct{ Parts []Node }

// Flatten repeats each row for every tuple of a bag, whose fields take the bag's place.
// An empty bag gives no row, and one that is NULL gives one of NULLs.
type Flatten struct {
	Input  Node
	Column int
}

// Stream passes each task's rows through a shell command, as lines of delimited text.
type Stream struct {
	Input   Node
	Command string
	Ship    []string // files for the command's directory
	In, Out format.Format
	Schema  []column.Field
}
