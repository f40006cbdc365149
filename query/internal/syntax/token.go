package syntax

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// A Language chooses among the few rules in which the tokens of the two differ.
type Language uint8

// The languages.
const (
	Hive Language = iota
	Pig
)

// A Kind is a class of tokens.
type Kind uint8

// The kinds of token.
const (
	End      Kind = iota // of the source
	Word                 // a keyword or a name, as it was typed
	Quoted               // between back quotes: a name in Hive, and a command in Pig
	String               // with its escapes resolved
	Number               // without a sign, and with its suffix, such as L or BD
	Position             // Pig's $0; the text is the digits
	Symbol               // an operator, or any other character
	Unclosed             // a quotation or comment that runs to the end; the text says which
)

// A Token is the bytes from Pos up to End, and what they stand for.
type Token struct {
	Kind     Kind
	Text     string
	Pos, End int
}

// Is reports whether t is the given symbol, or the given word in any case.
func (t Token) Is(text string) bool {
	return (t.Kind == Word || t.Kind == Symbol) && len(t.Text) == len(text) && strings.EqualFold(t.Text, text)
}

var longSymbols = []string{"<=>", "<=", ">=", "<>", "!=", "==", "||", "&&", "::", "..", "<<", ">>"}

// scan returns the first token at or after pos.
func (l Language) scan(text string, pos int) Token {
	for {
		rest := strings.TrimLeftFunc(text[pos:], func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' })
		pos = len(text) - len(rest)
		switch {
		case strings.HasPrefix(rest, "--"):
			line, _, _ := strings.Cut(rest, "\n")
			pos += len(line)
		case strings.HasPrefix(rest, "/*"):
			length := strings.Index(rest[2:], "*/")
			if length < 0 {
				return Token{Unclosed, "comment", pos, len(text)}
			}
			pos += length + len("/**/")
		default:
			kind, value, length := l.token(rest)
			return Token{kind, value, pos, pos + length}
		}
	}
}

// token reads the token with which text begins.
func (l Language) token(text string) (kind Kind, value string, length int) {
	switch {
	case text == "":
		return End, "", 0
	case text[0] == '\'' || text[0] == '"' || text[0] == '`':
		return l.quotation(text)
	case l == Pig && text[0] == '$' && digits(text[1:]) > 0:
		length = 1 + digits(text[1:])
		return Position, text[1:length], length
	}
	word := wordLength(text)
	if length = numberLength(text); length > 0 && length >= word {
		return Number, text[:length], length
	}
	if word > 0 {
		return Word, text[:word], word // which in Hive may begin with digits
	}
	for _, symbol := range longSymbols {
		if strings.HasPrefix(text, symbol) {
			return Symbol, symbol, len(symbol)
		}
	}
	_, length = utf8.DecodeRuneInString(text)
	return Symbol, text[:length], length
}

func digits(text string) int { return len(text) - len(strings.TrimLeft(text, "0123456789")) }

func wordLength(text string) int {
	return len(text) - len(strings.TrimLeftFunc(text, func(r rune) bool {
		return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r)
	}))
}

// numberLength takes the letters after a fraction along, so that 1.5x is a bad number
// rather than a number and a name.
func numberLength(text string) int {
	n := digits(text)
	whole := n
	if rest := text[n:]; strings.HasPrefix(rest, ".") && !strings.HasPrefix(rest, "..") && n+digits(rest[1:]) > 0 {
		n += 1 + digits(rest[1:])
	}
	if n == 0 {
		return 0
	}
	if rest := text[n:]; len(rest) > 1 && rest[0]|0x20 == 'e' {
		sign := 0
		if rest[1] == '+' || rest[1] == '-' {
			sign = 1
		}
		if exponent := digits(rest[1+sign:]); exponent > 0 {
			n += 1 + sign + exponent
		}
	}
	suffix := text[n : n+wordLength(text[n:])]
	switch strings.ToUpper(suffix) {
	case "L", "S", "Y", "D", "F", "BD", "BI":
	default:
		if n == whole {
			return n
		}
	}
	return n + len(suffix)
}

// quotation reads what stands between the quote with which text begins and its partner.
func (l Language) quotation(text string) (kind Kind, value string, length int) {
	quote, kind := text[0], String
	if quote == '`' {
		kind = Quoted
	}
	var out []byte
	for i := 1; i < len(text); i++ {
		switch c, rest := text[i], text[i+1:]; {
		case rest != "" && rest[0] == quote && (l == Hive && c == quote || l == Pig && c == '\\'):
			out = append(out, quote)
			i++
		case c == quote:
			return kind, string(out), i + 1
		case c == '\\' && kind == String && rest != "":
			meaning, used := l.escape(rest)
			out = append(out, meaning...)
			i += used
		default:
			out = append(out, c)
		}
	}
	return Unclosed, "quotation", len(text)
}

// escape returns the meaning of the text after a backslash, and how much of it that took.
func (l Language) escape(text string) (meaning string, used int) {
	if first, ok := codeUnit(text); ok {
		if second, ok := codeUnit(strings.TrimPrefix(text[5:], `\`)); ok && text[5] == '\\' && utf16.IsSurrogate(first) {
			return string(utf16.DecodeRune(first, second)), 11
		}
		return string(first), 5
	}
	if len(text) >= 3 {
		if octal, err := strconv.ParseUint(text[:3], 8, 8); err == nil {
			return string([]byte{byte(octal)}), 3
		}
	}
	letters, meanings := "0bnrtZ", "\x00\b\n\r\t\x1a"
	if l == Pig {
		letters, meanings = "bfnrt", "\b\f\n\r\t"
	}
	switch i := strings.IndexByte(letters, text[0]); {
	case i >= 0:
		return meanings[i : i+1], 1
	case l == Hive && (text[0] == '%' || text[0] == '_'), // for LIKE
		l == Pig && !strings.ContainsAny(text[:1], `\'"`): // for a regular expression
		return `\` + text[:1], 1
	}
	return text[:1], 1
}

// codeUnit reads u and four hexadecimal digits.
func codeUnit(text string) (rune, bool) {
	if len(text) < 5 || text[0] != 'u' {
		return 0, false
	}
	unit, err := strconv.ParseUint(text[1:5], 16, 16)
	return rune(unit), err == nil
}
