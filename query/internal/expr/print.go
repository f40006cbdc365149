package expr

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/query/internal/column"
)

var infix = []string{"+", "-", "*", "/", "%", "div", "&", "|", "^", "=", "<>", "<", "<=", ">", ">=", "<=>", "and", "or", "like", "rlike"}

// Format writes e much as HiveQL would, given the names of the input's columns.
func (e *Expr) Format(names []string) string {
	p := printer{names: names}
	p.expr(e)
	return p.String()
}

type printer struct {
	strings.Builder
	names []string
}

func (p *printer) expr(e *Expr) {
	switch {
	case e.Op == OpRef && e.Column < len(p.names) && p.names[e.Column] != "":
		p.WriteString(p.names[e.Column])
	case e.Op == OpRef:
		p.WriteString("$" + strconv.Itoa(e.Column))
	case e.Op == OpLiteral:
		p.WriteString(literalText(e))
	case e.Op == OpCast || e.Op == OpParse:
		p.list("CAST(", e.Args[:1], " AS "+e.Type.String()+")")
	case e.Op == "not":
		p.operand("NOT ", e.Args[0], "")
	case e.Op == "negate":
		p.operand("-", e.Args[0], "")
	case e.Op == "isnull":
		p.operand("", e.Args[0], " IS NULL")
	case e.Op == "isnotnull":
		p.operand("", e.Args[0], " IS NOT NULL")
	case e.Op == "in":
		p.operand("", e.Args[0], " IN ")
		p.list("(", e.Args[1:], ")")
	case e.Op == "case":
		p.WriteString("CASE")
		for arm := range slices.Chunk(e.Args[:len(e.Args)-1], 2) {
			p.list(" WHEN ", arm[:1], "")
			p.list(" THEN ", arm[1:], "")
		}
		p.list(" ELSE ", e.Args[len(e.Args)-1:], " END")
	case slices.Contains(infix, e.Op):
		p.operand("", e.Args[0], "")
		for _, arg := range e.Args[1:] {
			p.operand(" "+strings.ToUpper(e.Op)+" ", arg, "")
		}
	default:
		p.list(strings.TrimPrefix(e.Op, "$")+"(", e.Args, ")")
	}
}

func (p *printer) operand(before string, e *Expr, after string) {
	if slices.Contains(infix, e.Op) || slices.Contains([]string{"not", "negate", "isnull", "isnotnull", "in"}, e.Op) {
		before, after = before+"(", ")"+after
	}
	p.list(before, []*Expr{e}, after)
}

func (p *printer) list(before string, exprs []*Expr, after string) {
	p.WriteString(before)
	for i, e := range exprs {
		if i > 0 {
			p.WriteString(", ")
		}
		p.expr(e)
	}
	p.WriteString(after)
}

func literalText(e *Expr) string {
	if e.Value.Null {
		return "NULL"
	}
	v := column.Vector{Type: e.Type}
	v.Append(e.Value)
	plain := string(v.AppendText(nil, 0))
	switch e.Type.Kind {
	case column.String:
		quoted := strconv.Quote(plain)
		return "'" + strings.NewReplacer(`\"`, `"`, `'`, `\'`).Replace(quoted[1:len(quoted)-1]) + "'"
	case column.Date, column.Timestamp:
		return fmt.Sprintf("%s '%s'", strings.ToUpper(e.Type.String()), plain)
	default:
		return plain
	}
}
