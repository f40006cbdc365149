package pig

import (
	"regexp"
	"strings"
	"sync"

	"github.com/sluice/sluice/query/internal/syntax"
)

// maxSubstituted bounds the bytes that parameters add to a script, since one may double another.
const maxSubstituted = 16 << 20

// reference matches a dollar sign, with the backslashes before it and the name after it.
var reference = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(\\*)\$(_*[a-zA-Z]\w*|\{\w+\}|)`)
})

// A preprocessor puts the values of parameters in the place of their names.
type preprocessor struct {
	*syntax.Cursor
	given, declared map[string]string
	expanding       map[string]bool
	added           int
}

// substitute returns a script without its parameters and their declarations, which it adds to declared.
func substitute(source syntax.Source, given, declared map[string]string) syntax.Source {
	p := &preprocessor{Cursor: syntax.NewCursor(source, syntax.Pig), given: given, declared: declared, expanding: map[string]bool{}}
	var edits []syntax.Edit
	for p.Token.Kind != syntax.End {
		if t := p.Token; (p.At("% declare") || p.At("% default")) && p.Peek(1).Pos == t.End {
			edits = append(edits, p.declaration())
		} else {
			from, to := p.adjoining()
			edits = append(edits, p.references(source, from, to)...)
		}
	}
	return source.Edit(0, len(source.Text), edits)
}

// adjoining takes the tokens that no space, comment or semicolon divides, and returns their extent.
func (p *preprocessor) adjoining() (from, to int) {
	from = p.Next().Pos
	for p.Token.Pos == p.Last.End && p.Token.Kind != syntax.End && !p.At(";") && !p.Last.Is(";") {
		p.Next()
	}
	return from, p.Last.End
}

// declaration reads %declare or %default, and returns the edit that removes it.
func (p *preprocessor) declaration() syntax.Edit {
	start, overrides := p.Next().Pos, p.Next().Is("declare")
	name := p.Take(syntax.Word, "the parameter's name")
	from, to := p.value(name)
	if _, known := p.lookUp(name.Text); overrides || !known {
		p.declared[name.Text] = p.Edit(from, to, p.references(p.Source, from, to)).Text
	}
	p.Accept(";")
	return syntax.Edit{From: start, To: p.Last.End}
}

// value takes the value of a declaration, and returns its extent. One without quotes is
// not read as tokens, since it may hold /* or --.
func (p *preprocessor) value(name syntax.Token) (from, to int) {
	rest := strings.TrimLeft(p.Text[name.End:], " \t")
	switch from = len(p.Text) - len(rest); {
	case rest == "" || rest[0] == '\n' || strings.HasPrefix(rest, "-- "):
		p.Fail(name.End, "expected the value of %s on this line", name.Text)
	case rest[0] == '`':
		p.Fail(from, `a command as a parameter's value is not supported; pass -p %s="$(COMMAND)"`, name.Text)
	case strings.IndexByte(`'";=`, rest[0]) >= 0:
		quoted := p.Take(syntax.String, "the value of "+name.Text)
		return quoted.Pos + 1, quoted.End - 1
	}
	to = from + strings.IndexAny(rest+";", " \t\n;")
	p.Seek(to)
	return from, to
}

func (p *preprocessor) lookUp(name string) (value string, known bool) {
	if value, known = p.declared[name]; !known {
		value, known = p.given[name]
	}
	return value, known
}

// references returns the edits for the parameters in a part of a source.
func (p *preprocessor) references(source syntax.Source, from, to int) (edits []syntax.Edit) {
	text := source.Text[from:to]
	if !strings.Contains(text, "$") {
		return nil
	}
	for _, m := range reference().FindAllStringSubmatchIndex(text, -1) {
		backslashes, dollar, name := m[3]-m[2], from+m[3], strings.Trim(text[m[4]:m[5]], "{}")
		switch value, known := p.lookUp(name); {
		case backslashes%2 == 1:
			edits = append(edits, syntax.Edit{From: dollar - 1, To: dollar})
		case backslashes > 0 || name == "":
		case !known:
			source.Fail(dollar, `the parameter %s has no value; pass -p %[1]s=VALUE, add %%default %[1]s VALUE, or write \$ for a dollar sign`, name)
		default:
			if p.added += len(value); p.added > maxSubstituted {
				source.Fail(dollar, "parameters may add at most %d MiB to a script", maxSubstituted>>20)
			}
			edits = append(edits, syntax.Edit{From: dollar, To: from + m[1], Text: p.expanded(name, value)})
		}
	}
	return edits
}

// expanded returns a parameter's value. One that was given, and not declared, may still name others.
func (p *preprocessor) expanded(name, value string) string {
	if _, declared := p.declared[name]; declared {
		return value
	}
	source := syntax.Source{Name: "parameter " + name, Text: value}
	if p.expanding[name] {
		source.Fail(0, "the parameter %s is defined by itself", name)
	}
	p.expanding[name] = true
	defer delete(p.expanding, name)
	return source.Edit(0, len(value), p.references(source, 0, len(value))).Text
}
