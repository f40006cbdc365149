package syntax

import (
	"strings"
)

// MaxDepth is how deeply expressions and queries may nest.
const MaxDepth = 200

// A Cursor moves through the tokens of a source. Its methods give up by [Source.Fail].
type Cursor struct {
	Source
	Token Token // the next one
	Last  Token // the one before it

	language Language
	depth    int
}

// NewCursor returns a cursor at the first token.
func NewCursor(source Source, language Language) *Cursor {
	return &Cursor{Source: source, Token: language.scan(source.Text, 0), language: language}
}

// Next takes a token.
func (c *Cursor) Next() Token {
	c.Last, c.Token = c.Token, c.language.scan(c.Text, c.Token.End)
	return c.Last
}

// Seek goes on from a position.
func (c *Cursor) Seek(pos int) {
	c.Last, c.Token = Token{Pos: pos, End: pos}, c.language.scan(c.Text, pos)
}

// Peek returns the token that is n after the next one.
func (c *Cursor) Peek(n int) Token {
	t := c.Token
	for range n {
		t = c.language.scan(c.Text, t.End)
	}
	return t
}

// At reports whether a phrase is next: words, in any case, and symbols, with spaces between them.
func (c *Cursor) At(phrase string) bool {
	for t := c.Token; ; t = c.language.scan(c.Text, t.End) {
		word, rest, more := strings.Cut(phrase, " ")
		if !t.Is(word) || !more {
			return t.Is(word)
		}
		phrase = rest
	}
}

// Accept takes the first of the phrases that is next, and reports whether one was.
func (c *Cursor) Accept(phrases ...string) bool {
	for _, phrase := range phrases {
		if c.At(phrase) {
			for range strings.Count(phrase, " ") + 1 {
				c.Next()
			}
			return true
		}
	}
	return false
}

// Expect takes a phrase.
func (c *Cursor) Expect(phrase string) {
	for word := range strings.SplitSeq(phrase, " ") {
		if !c.Accept(word) {
			if wordLength(word) == 0 {
				word = `"` + word + `"`
			}
			c.Expected(word)
		}
	}
}

// Take takes a token of a kind, which what describes.
func (c *Cursor) Take(kind Kind, what string) Token {
	if c.Token.Kind != kind {
		c.Expected(what)
	}
	return c.Next()
}

// Expected gives up because the next token is not what is described.
func (c *Cursor) Expected(what string) {
	switch t := c.Token; t.Kind {
	case Unclosed:
		c.Fail(t.Pos, "this %s is never closed", t.Text)
	case End:
		c.Fail(c.Last.End, "expected %s, but the statement ends", what)
	default:
		c.Fail(t.Pos, "expected %s, but found %.40q", what, c.Text[t.Pos:t.End])
	}
}

// Refuse gives up, by its name, at any of the phrases that is next.
func (c *Cursor) Refuse(phrases ...string) {
	for _, phrase := range phrases {
		if c.At(phrase) {
			c.Fail(c.Token.Pos, "%s is not supported", phrase)
		}
	}
}

// Nest goes one level deeper, until the function that it returns is called: defer c.Nest()().
func (c *Cursor) Nest() (leave func()) {
	if c.depth++; c.depth > MaxDepth {
		c.Fail(c.Token.Pos, "this is nested more than %d deep", MaxDepth)
	}
	return func() { c.depth-- }
}

// Raw takes the text up to a semicolon that is not between quotes on one line, without
// reading it as tokens: the value of a setting may hold /* or a lone quote.
func (c *Cursor) Raw() string {
	start, end := c.Token.Pos, c.Token.Pos
	for ; end < len(c.Text) && c.Text[end] != ';'; end++ {
		if quote := c.Text[end : end+1]; quote == `'` || quote == `"` {
			if n := strings.IndexAny(c.Text[end+1:], quote+"\n"); n >= 0 && c.Text[end+1+n] != '\n' {
				end += 1 + n
			}
		}
	}
	c.Seek(end)
	return strings.TrimSpace(c.Text[start:end])
}

// AtQuit reports whether the next statement is quit or exit, which ends a script.
func (c *Cursor) AtQuit() bool {
	return (c.At("quit") || c.At("exit")) && (c.Peek(1).Is(";") || c.Peek(1).Kind == End)
}

// AtShortCommand reports whether the rest of the line is one of Pig's commands that need no semicolon.
func (c *Cursor) AtShortCommand() bool {
	if c.language != Pig || !c.At("DUMP") && !c.At("DESCRIBE") && !c.At("EXPLAIN") {
		return false
	}
	alias, after := c.Peek(1), c.Peek(2)
	return alias.Kind == Word && (after.Kind == End || strings.Contains(c.Text[alias.End:after.Pos], "\n"))
}

// SkipStatement moves past a statement and its semicolon, and reports whether it was whole.
// In Pig, the brace that closes a FOREACH's block ends one too, as does the line of a % directive.
func (c *Cursor) SkipStatement() (whole bool) {
	if c.AtShortCommand() {
		c.Seek(c.Peek(1).End)
		return true
	}
	if c.language == Pig && c.At("%") {
		line, _, _ := strings.Cut(c.Text[c.Token.Pos:], "\n")
		c.Seek(c.Token.Pos + len(line))
		return true
	}
	if c.language == Hive && c.Accept("SET") {
		c.Raw()
	}
	for open := 0; c.Token.Kind != End; {
		switch t := c.Next(); {
		case t.Is(";") && open <= 0:
			return true
		case c.language == Hive:
		case t.Is("{"):
			open++
		case t.Is(";") && open == 1 && c.Accept("}"):
			c.Accept(";")
			return true
		case t.Is("}"):
			open--
		}
	}
	return false
}

// Complete reports whether text has nothing but whole statements, so that a prompt need not wait for more.
func Complete(text string, language Language) bool {
	for c := NewCursor(NewSource("", text), language); c.Token.Kind != End; {
		if !c.SkipStatement() {
			return false
		}
	}
	return true
}
