package dfs

import (
	"cmp"
	"errors"
	"io/fs"
	"strconv"
	"strings"
)

// permissionBits are the parts of a mode that a cluster stores.
const permissionBits = fs.ModePerm | fs.ModeSticky

const octalSticky = 0o1000

func toOctal(mode fs.FileMode) uint32 {
	if mode&fs.ModeSticky != 0 {
		return uint32(mode.Perm()) | octalSticky
	}
	return uint32(mode.Perm())
}

// A modeChange is the operand of chmod: clauses that apply in turn.
type modeChange []modeClause

type modeClause struct {
	operator   byte        // +, - or =
	who        fs.FileMode // the bits that it may touch
	bits       fs.FileMode
	searchable bool // X
}

// parseMode reads 644, 1777 or u+x,go-w.
func parseMode(text string) (change modeChange, ok bool) {
	digits := strings.TrimPrefix(strings.TrimSpace(text), "+")
	if n, err := strconv.ParseUint(digits, 8, 10); err == nil {
		bits := fs.FileMode(n).Perm()
		if n&octalSticky != 0 {
			bits |= fs.ModeSticky
		}
		return modeChange{{operator: '=', who: permissionBits, bits: bits}}, len(digits) == 3 || len(digits) == 4
	}
	for text := range strings.SplitSeq(text, ",") {
		clause, ok := parseClause(strings.TrimSpace(text))
		if !ok {
			return nil, false
		}
		change = append(change, clause)
	}
	return change, true
}

func parseClause(text string) (clause modeClause, ok bool) {
	operator := strings.IndexAny(text, "+-=")
	if operator < 0 {
		return clause, false
	}
	clause.operator = text[operator]
	for _, letter := range cmp.Or(text[:operator], "a") {
		who, ok := map[rune]fs.FileMode{'u': 0o700, 'g': 0o070, 'o': 0o007 | fs.ModeSticky, 'a': permissionBits}[letter]
		if !ok {
			return clause, false
		}
		clause.who |= who
	}
	for _, letter := range text[operator+1:] {
		bits, ok := map[rune]fs.FileMode{'r': 0o444, 'w': 0o222, 'x': 0o111, 't': fs.ModeSticky, 'X': 0}[letter]
		if !ok {
			return clause, false
		}
		clause.bits |= bits
		clause.searchable = clause.searchable || letter == 'X'
	}
	return clause, true
}

// apply returns the permissions that the change gives to a file of some mode.
func (change modeChange) apply(mode fs.FileMode) fs.FileMode {
	result := mode & permissionBits
	for _, clause := range change {
		bits := clause.bits
		if clause.searchable && (mode.IsDir() || mode&0o111 != 0) {
			bits |= 0o111
		}
		switch bits &= clause.who; clause.operator {
		case '+':
			result |= bits
		case '-':
			result &^= bits
		default:
			result = result&^clause.who | bits
		}
	}
	return result
}

// parseUmask reads the bits to withhold, as 022, or those to allow, as u=rwx,go=rx.
func parseUmask(text string) (fs.FileMode, error) {
	if n, err := strconv.ParseUint(text, 8, 9); err == nil {
		return fs.FileMode(n), nil
	}
	allowed, ok := parseMode(text)
	if !ok || !strings.Contains(text, "=") {
		return 0, errors.New("write a mask such as 022 or u=rwx,g=rx,o=")
	}
	return fs.ModePerm &^ allowed.apply(fs.ModeDir), nil
}
