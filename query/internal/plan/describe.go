package plan

import (
	"fmt"
	"strings"

	"github.com/sluice/sluice/query/internal/aggregate"
	"github.com/sluice/sluice/query/internal/expr"
)

// Describe returns a line for each step, with its inputs indented below it.
func Describe(n Node) string {
	var text strings.Builder
	var add func(n Node, depth int)
	add = func(n Node, depth int) {
		text.WriteString(strings.Repeat("  ", depth) + line(n) + "\n")
		for _, input := range n.Inputs() {
			add(input, depth+1)
		}
	}
	add(n, 0)
	return text.String()
}

func line(n Node) string {
	var names []string
	if inputs := n.Inputs(); len(inputs) > 0 {
		names = Names(inputs[0].Fields())
	}
	switch n := n.(type) {
	case *Scan:
		return scanLine(n)
	case *Values:
		return fmt.Sprintf("Values [%s], rows: %d", strings.Join(Names(n.Schema), ", "), len(n.Rows))
	case *Filter:
		return "Filter " + n.Condition.Format(names)
	case *Project:
		texts := formatAll(n.Exprs, names)
		for i, name := range n.Names {
			if name != "" && name != shorten(texts[i]) {
				texts[i] += " as " + name
			}
		}
		return "Project" + list(" ", texts)
	case *Aggregate:
		calls := make([]string, len(n.Calls))
		for i, call := range n.Calls {
			calls[i] = callText(call, names)
		}
		return "Aggregate" + list(" ", calls) + list(" by ", formatAll(n.Keys, names))
	case *Join:
		return joinLine(n)
	case *Sort:
		keys := formatAll(Exprs(n), names)
		for i, key := range n.Keys {
			if key.Order.Descending {
				keys[i] += " desc"
			}
			if key.Order.NullsLast != key.Order.Descending {
				keys[i] += map[bool]string{false: " nulls first", true: " nulls last"}[key.Order.NullsLast]
			}
		}
		return "Sort" + list(" by ", keys)
	case *Limit:
		if n.Offset > 0 {
			return fmt.Sprintf("Limit %d after %d", n.Count, n.Offset)
		}
		return fmt.Sprintf("Limit %d", n.Count)
	case *Flatten:
		return "Flatten " + names[n.Column]
	case *Stream:
		return "Stream through `" + n.Command + "`"
	default:
		return "Union"
	}
}

func scanLine(n *Scan) string {
	text := fmt.Sprintf("Scan %s [%s]", n.Table.Name, strings.Join(Names(n.Fields()), ", "))
	if n.Filter != nil {
		text += " where " + n.Filter.Format(Names(n.Table.Fields))
	}
	if n.Table.PartitionFields > 0 {
		text += fmt.Sprintf(", partitions: %d", len(n.Table.Partitions))
	}
	return text
}

func joinLine(n *Join) string {
	text := "Shuffle "
	if n.Broadcast {
		text = "Broadcast "
	}
	keys := formatAll(n.LeftKeys, Names(n.Left.Fields()))
	for i, right := range formatAll(n.RightKeys, Names(n.Right.Fields())) {
		keys[i] += " = " + right
	}
	if len(keys) == 0 && n.Kind == Inner {
		text += "cross "
	}
	text += [...]string{"", "left ", "right ", "full "}[n.Kind] + "join" + list(" on ", keys)
	if n.On != nil {
		text += " matching " + n.On.Format(Names(n.Fields()))
	}
	return text
}

func formatAll(exprs []*expr.Expr, names []string) []string {
	texts := make([]string, len(exprs))
	for i, e := range exprs {
		texts[i] = e.Format(names)
	}
	return texts
}

// list puts a lead before the items, if there are any.
func list(lead string, items []string) string {
	if len(items) == 0 {
		return ""
	}
	return lead + strings.Join(items, ", ")
}

func callText(call aggregate.Call, names []string) string {
	args := strings.Join(formatAll(call.Args, names), ", ")
	if call.Distinct {
		args = "distinct " + args
	} else if args == "" {
		args = "*"
	}
	return strings.TrimPrefix(call.Name, "$") + "(" + args + ")"
}

// Label returns a name for the column that an expression makes.
func Label(e *expr.Expr, names []string) string {
	if e.Op == expr.OpRef {
		return names[e.Column]
	}
	return shorten(e.Format(names))
}

// shorten keeps names that are made of names from growing with each step.
func shorten(text string) string {
	const longest = 60
	if len(text) <= longest {
		return text
	}
	return strings.ToValidUTF8(text[:longest], "") + "…"
}
