package hive

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/query/internal/syntax"
)

// A parser reads one statement.
type parser struct{ *syntax.Cursor }

// A name is an identifier, in lower case, with its position.
type name struct {
	text string
	pos  int
}

// reserved are the words that are names only between back quotes, in order. Hive reserves
// many more, such as user and date, but no statement is ambiguous without those.
var reserved = []string{
	"all", "and", "as", "between", "by", "case", "cross", "distinct", "else", "end", "false", "from", "full",
	"group", "having", "in", "inner", "into", "is", "join", "left", "like", "limit", "not", "null", "on", "or",
	"order", "outer", "regexp", "right", "rlike", "select", "then", "true", "union", "using", "when", "where", "with",
}

func isReserved(t syntax.Token) bool {
	_, found := slices.BinarySearch(reserved, strings.ToLower(t.Text))
	return found && t.Kind == syntax.Word
}

func isName(t syntax.Token) bool {
	return t.Kind == syntax.Quoted || t.Kind == syntax.Word && !isReserved(t)
}

// name takes an identifier, which what describes.
func (p parser) name(what string) name {
	if isReserved(p.Token) {
		p.Fail(p.Token.Pos, "expected %s, but found the keyword %s; as a name it needs back quotes", what, strings.ToUpper(p.Token.Text))
	}
	return p.anyName(what)
}

// anyName takes an identifier at a place where no keyword can stand.
func (p parser) anyName(what string) name {
	if kind := p.Token.Kind; kind != syntax.Word && kind != syntax.Quoted || p.Token.Text == "" {
		p.Expected(what)
	}
	t := p.Next()
	return name{strings.ToLower(t.Text), t.Pos}
}

// tableName takes a table's name, with or without that of the only database.
func (p parser) tableName() name {
	table := p.name("a table's name")
	if p.Accept(".") {
		p.checkDatabase(table)
		table.text = p.anyName("a table's name").text
	}
	return table
}

func (p parser) checkDatabase(database name) {
	if database.text != "default" {
		p.Fail(database.pos, "databases other than default are not supported; a second warehouse directory keeps tables apart")
	}
}

// alias takes the name that an expression or a table is given, if it is given one.
func (p parser) alias() string {
	p.refuse(unsupportedClauses)
	if !p.Accept("AS") && !isName(p.Token) {
		return ""
	}
	alias := p.name("an alias")
	p.refuse(unsupportedClauses)
	return alias.text
}

// commas takes one item or more, with commas between them.
func commas[T any](p parser, item func() T) []T {
	items := []T{item()}
	for p.Accept(",") {
		items = append(items, item())
	}
	return items
}

// list takes the same between parentheses.
func list[T any](p parser, item func() T) []T {
	p.Expect("(")
	items := commas(p, item)
	if !p.Accept(")") {
		p.Expected(`"," or ")"`)
	}
	return items
}

// columnNames takes a list of names, if there is one.
func (p parser) columnNames() []name {
	if !p.At("(") || p.atSubquery() {
		return nil
	}
	return list(p, func() name { return p.anyName("a column's name") })
}

func (p parser) atSubquery() bool { return p.At("( SELECT") || p.At("( WITH") }

// string takes one quotation, or several that follow each other.
func (p parser) string(what string) string {
	parts := []string{p.Take(syntax.String, what+" in quotes").Text}
	for p.Token.Kind == syntax.String {
		parts = append(parts, p.Next().Text)
	}
	return strings.Join(parts, "")
}

// count takes a whole number within bounds.
func (p parser) count(what string, least, most int64) int64 {
	t := p.Take(syntax.Number, what)
	n, err := strconv.ParseInt(t.Text, 10, 64)
	if err != nil || n < least || n > most {
		p.Fail(t.Pos, "%s must be a whole number from %d to %d", what, least, most)
	}
	return n
}
