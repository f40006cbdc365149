package dfs

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/blockstore/vfs"
)

// An expression is a step of find. The steps after it run only if it is true.
type expression func(item) (bool, error)

func find(c *command, args []string) error {
	paths := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") })
	if paths < 0 {
		paths = len(args)
	}
	steps, err := parseExpressions(c.console, args[paths:])
	if err != nil {
		return err
	}
	return c.eachExisting(orHome(args[:paths]), func(root item) error {
		return c.walk(root, func(it item) error {
			for _, step := range steps {
				if passed, err := step(it); !passed || err != nil {
					return err
				}
			}
			return nil
		})
	})
}

func parseExpressions(out *console, words []string) (steps []expression, err error) {
	printer := func(end string) expression {
		return func(it item) (bool, error) { return true, out.print(it.String(), end) }
	}
	prints := false
	for ; len(words) > 0; words = words[1:] {
		switch word := words[0]; word {
		case "-a", "-and":
		case "-print":
			steps, prints = append(steps, printer("\n")), true
		case "-print0":
			steps, prints = append(steps, printer("\x00")), true
		case "-name", "-iname":
			if words = words[1:]; len(words) == 0 {
				return nil, usagef("%s needs a pattern", word)
			}
			step, err := nameMatcher(words[0], word == "-iname")
			if err != nil {
				return nil, err
			}
			steps = append(steps, step)
		default:
			return nil, fmt.Errorf("Unexpected argument: %s", word) //nolint:staticcheck // Hadoop's words
		}
	}
	if !prints {
		steps = append(steps, printer("\n"))
	}
	return steps, nil
}

func nameMatcher(pattern string, anyCase bool) (expression, error) {
	fold := func(s string) string { return s }
	if anyCase {
		fold = strings.ToLower
	}
	if _, err := vfs.MatchName(pattern, ""); err != nil {
		return nil, &pathError{path: pattern, problem: "Illegal file pattern"}
	}
	return func(it item) (bool, error) { return vfs.MatchName(fold(pattern), fold(it.base())) }, nil
}
