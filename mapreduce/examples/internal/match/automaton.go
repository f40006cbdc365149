package match

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// A transition is the offset in the table of the next state's row, with flags.
type transition uint32

const (
	matched transition = 1 << 30 // a match ends before the rune
	dead    transition = 1 << 31 // and none can end after it
	unknown            = ^transition(0)
	rowMask            = matched - 1
)

// An automaton is a deterministic one whose states are made when they are first
// reached. It forgets them all when they take more than its limit of memory.
type automaton struct {
	program  *syntax.Prog
	alphabet *alphabet

	// An anchored automaton finds every match that begins where it starts. Any
	// other finds the leftmost, and prefers among those as Perl does.
	anchored bool

	table       []transition
	states      []string // by row
	rows        map[string]transition
	starts      [kinds]transition
	size, limit int

	visited []bool
	next    []byte
}

// A state is a string: the kind of the last rune, whether a match may still
// begin, and then four bytes for each instruction that waits, the preferred first.
const stateHeader = 2

func newAutomaton(program *syntax.Prog, letters *alphabet, anchored bool, limit int) *automaton {
	a := &automaton{program: program, alphabet: letters, anchored: anchored, limit: limit, visited: make([]bool, len(program.Inst))}
	a.forget()
	return a
}

func (a *automaton) forget() {
	a.table, a.states, a.rows, a.size = a.table[:0], a.states[:0], map[string]transition{}, 0
	for i := range a.starts {
		a.starts[i] = unknown
	}
}

// row returns the row of a state, which it adds if it is new.
func (a *automaton) row(state []byte) transition {
	row, ok := a.rows[string(state)]
	if !ok {
		const overhead = 64
		name := string(state)
		row, a.states = transition(len(a.table)), append(a.states, name)
		a.rows[name] = row
		for range a.alphabet.width() {
			a.table = append(a.table, unknown)
		}
		a.size += 4*a.alphabet.width() + len(state) + overhead
	}
	return row
}

// start returns the row to start in after the given byte.
func (a *automaton) start(after byte) transition {
	k := kindOf(rune(after))
	if a.starts[k] == unknown {
		state := []byte{byte(k), 1}
		if a.anchored {
			state = binary.LittleEndian.AppendUint32([]byte{byte(k), 0}, uint32(a.program.Start))
		}
		a.starts[k] = a.row(state)
	}
	return a.starts[k]
}

// step returns the transition for a rune. Rows from before it may be void.
func (a *automaton) step(row transition, r rune) transition {
	cell := int(row) + a.alphabet.class(r)
	if t := a.table[cell]; t != unknown {
		return t
	}
	t := a.advance(a.states[int(row)/a.alphabet.width()], r)
	if a.size > a.limit {
		a.forget()
		return t | a.row(a.next)
	}
	t |= a.row(a.next)
	a.table[cell] = t
	return t
}

// advance leaves in a.next the state that follows one after r, and returns the flags.
func (a *automaton) advance(state string, r rune) (flags transition) {
	context := syntax.EmptyOpContext(examples[state[0]], examples[kindOf(r)])
	a.next = append(a.next[:0], byte(kindOf(r)), state[1])
	clear(a.visited)

	var follow func(pc uint32)
	follow = func(pc uint32) {
		if a.visited[pc] || flags == matched && !a.anchored {
			return
		}
		a.visited[pc] = true
		switch inst := &a.program.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			flags, a.next[1] = matched, 0
		case syntax.InstAlt, syntax.InstAltMatch:
			follow(inst.Out)
			follow(inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			follow(inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^context == 0 {
				follow(inst.Out)
			}
		default:
			if consumes(inst, r) {
				a.next = binary.LittleEndian.AppendUint32(a.next, inst.Out)
			}
		}
	}
	for waiting := state[stateHeader:]; waiting != ""; waiting = waiting[4:] {
		follow(binary.LittleEndian.Uint32([]byte(waiting[:4])))
	}
	if state[1] != 0 {
		follow(uint32(a.program.Start))
	}
	if len(a.next) == stateHeader && a.next[1] == 0 {
		flags |= dead
	}
	return flags
}

// byteAt pretends that line ends surround text.
func byteAt(text []byte, i int) byte {
	if uint(i) < uint(len(text)) {
		return text[i]
	}
	return '\n'
}

// forward returns where the first match in text[from:to] ends, or -1.
func (a *automaton) forward(text []byte, from, to int) (end int) {
	end = -1
	row := a.start(byteAt(text, from-1))
	for at := from; ; {
		if row, at, end = run(a.table, &a.alphabet.bytes, text[:to], row, at, end); at == to {
			break
		}
		r, size := utf8.DecodeRune(text[at:to])
		t := a.step(row, r)
		if t&matched != 0 {
			end = at
		}
		if t&dead != 0 {
			return end
		}
		row, at = t&rowMask, at+size
	}
	if a.step(row, rune(byteAt(text, to)))&matched != 0 {
		return to
	}
	return end
}

// run is the part of forward that needs only the table. In a function of its
// own, its variables stay in registers.
//
//go:noinline
func run(table []transition, classes *[256]uint8, text []byte, row transition, at, end int) (transition, int, int) {
	for ; at < len(text); at++ {
		t := table[row+transition(classes[text[at]])]
		if t > rowMask {
			if t >= dead {
				break
			}
			t, end = t&rowMask, at
		}
		row = t
	}
	return row, at, end
}

// backward returns where the longest match that ends text[from:to] begins. The
// automaton is of a reversed pattern.
func (a *automaton) backward(text []byte, from, to int) (start int) {
	row := a.start(byteAt(text, to))
	for at := to; at > from; {
		t, size := a.table[row+transition(a.alphabet.bytes[text[at-1]])], 1
		if t == unknown {
			var r rune
			r, size = utf8.DecodeLastRune(text[from:at])
			t = a.step(row, r)
		}
		if t&matched != 0 {
			start = at
		}
		if t&dead != 0 {
			return start
		}
		row, at = t&rowMask, at-size
	}
	if a.step(row, rune(byteAt(text, from-1)))&matched != 0 {
		return from
	}
	return start
}

// reverse turns a pattern into one that matches the same texts backwards.
func reverse(re *syntax.Regexp) *syntax.Regexp {
	back := *re
	back.Sub = nil
	for _, sub := range re.Sub {
		back.Sub = append(back.Sub, reverse(sub))
	}
	switch re.Op {
	case syntax.OpConcat:
		slices.Reverse(back.Sub)
	case syntax.OpLiteral:
		back.Rune = slices.Clone(re.Rune)
		slices.Reverse(back.Rune)
	case syntax.OpBeginLine, syntax.OpBeginText:
		back.Op = syntax.OpEndText
	case syntax.OpEndLine, syntax.OpEndText:
		back.Op = syntax.OpBeginText
	default:
	}
	return &back
}
