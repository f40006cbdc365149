package main

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/sluice/sluice/mapreduce"
)

type document struct {
	path string
	text []byte
}

// A corpus yields lines of several shapes, each valid until the next.
type corpus []document

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 1)) }

// lines leaves out the empty ones, which DuckDB would skip.
func (c corpus) lines(yield func([]byte) bool) {
	for _, d := range c {
		for line := range bytes.Lines(d.text) {
			if line = bytes.TrimSuffix(line, []byte{'\n'}); len(line) > 0 && !yield(line) {
				return
			}
		}
	}
}

func (c corpus) words(yield func([]byte) bool) {
	for _, d := range c {
		for word := range mapreduce.Words(d.text) {
			if !yield(word) {
				return
			}
		}
	}
}

// urls are of random lines of random files, on a few sites with long names.
func (c corpus) urls(yield func([]byte) bool) {
	const site = "https://mirror-%d.sources.example.org/archive/distributions/stable/components/main/source-packages/" +
		"unpacked-and-patched/browse/by-revision/3f786850e387550fdab836ed7e6dc881de23001b/tree/%s?view=annotated&line=%d"
	random := seeded()
	for line := []byte(nil); ; {
		d := c[random.IntN(len(c))]
		if line = fmt.Appendf(line[:0], site, random.IntN(3), d.path, random.IntN(len(d.text))); !yield(line) {
			return
		}
	}
}

// long lines are words, joined to lengths that are spread evenly over the
// logarithm from 10 B to 1 MB.
func (c corpus) long(yield func([]byte) bool) {
	random, length := seeded(), 10
	var line []byte
	for word := range c.words {
		if line = append(append(line, word...), ' '); len(line) >= length {
			if !yield(line) {
				return
			}
			line, length = line[:0], int(math.Pow(10, 1+5*random.Float64()))
		}
	}
}

// skewed replaces nine lines in ten by the same one.
func (c corpus) skewed(yield func([]byte) bool) {
	random, hot := seeded(), []byte("// SPDX-License-Identifier: GPL-2.0-or-later")
	for line := range c.lines {
		if random.IntN(10) > 0 {
			line = hot
		}
		if !yield(line) {
			return
		}
	}
}

// uses are each word with the file that it is in.
func (c corpus) uses(yield func([]byte) bool) {
	var line []byte
	for _, d := range c {
		for word := range mapreduce.Words(d.text) {
			if line = append(append(append(line[:0], word...), '\t'), d.path...); !yield(line) {
				return
			}
		}
	}
}

// names are each distinct word with its number.
func (c corpus) names(yield func([]byte) bool) {
	seen := map[string]bool{}
	var line []byte
	for word := range c.words {
		if !seen[string(word)] {
			seen[string(word)] = true
			if line = fmt.Appendf(line[:0], "%s\t%d", word, len(seen)); !yield(line) {
				return
			}
		}
	}
}
