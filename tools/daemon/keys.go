package daemon

import (
	"regexp"
	"slices"
)

// The forms of a value in TOML, as far as the configuration has them.
const (
	tomlString = `"""(?s:.*?)"""|'''(?s:.*?)'''|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'`
	tomlValue  = tomlString + `|[\w.+-]+|\[(?:` + tomlString + `|#.*|[^]"'#])*\]`
)

// ReplaceKey gives a key a value that is written in TOML, or removes the key if that
// is empty, and reports whether the key was there. It works on the text, as encoding
// a file afresh would lose its comments.
func ReplaceKey(text []byte, key, value string) (edited []byte, found bool) {
	setting := regexp.MustCompile(`(?mi)^[ \t]*["']?` + key + `["']?[ \t]*=[ \t]*(` + tomlValue + `)[ \t]*(?:\r?\n)?`)
	switch at := setting.FindSubmatchIndex(text); {
	case at == nil:
		return text, false
	case value == "":
		return slices.Concat(text[:at[0]], text[at[1]:]), true
	default:
		return slices.Concat(text[:at[2]], []byte(value), text[at[3]:]), true
	}
}

// withKey is [ReplaceKey] for one table, to whose end it adds a key that is missing.
func withKey(table []byte, key, value string) []byte {
	if edited, found := ReplaceKey(table, key, value); found || value == "" {
		return edited
	}
	return append(table, key+" = "+value+"\n"...)
}
