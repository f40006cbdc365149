package dfs

import (
	"slices"
	"strconv"
	"strings"
)

// flags are those that a verb was given, without their dashes, and their values.
type flags map[string]string

func (f flags) has(name string) bool {
	_, ok := f[name]
	return ok
}

// positive returns the number that a flag holds, or zero if it was not given.
func (f flags) positive(name string) (int, error) {
	if !f.has(name) {
		return 0, nil
	}
	n, err := strconv.ParseInt(f[name], 10, 32)
	if err != nil || n < 1 {
		return 0, usagef("-%s takes a whole number, 1 or more, not %q", name, f[name])
	}
	return int(n), nil
}

// parse splits args into flags and operands. As in Hadoop, flags are whole words
// and end at the first operand.
func (v *verb) parse(args []string) (flags, []string, error) {
	given, known := flags{}, strings.Fields(v.flags)
scan:
	for len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' {
		switch name := args[0][1:]; {
		case name == "-":
			args = args[1:]
			break scan
		case strings.ContainsAny(name, "=?*") && !v.dashedOperands:
			return nil, nil, usagef("Illegal option -%s", name)
		case slices.Contains(known, name):
			given[name] = ""
		case slices.Contains(known, name+"?"):
			if given[name] = ""; len(args) > 2 && !strings.HasPrefix(args[1], "-") {
				given[name], args = args[1], args[1:]
			}
		case slices.Contains(known, name+"="):
			if len(args) > 1 {
				given[name], args = args[1], args[1:]
			}
		case slices.Contains(known, name[:1]+"*"):
			given[name[:1]] = name[1:]
		case v.dashedOperands:
			break scan
		default:
			return nil, nil, usagef("Illegal option -%s", name)
		}
		args = args[1:]
	}
	switch {
	case len(args) < v.least:
		return nil, nil, usagef("Not enough arguments: expected %d but got %d", v.least, len(args))
	case v.most > 0 && len(args) > v.most:
		return nil, nil, usagef("Too many arguments: expected %d but got %d", v.most, len(args))
	}
	return given, args, nil
}
