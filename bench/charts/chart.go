package main

import (
	"bytes"
	"fmt"
	"html"
	"slices"
	"strings"
	"unicode/utf8"
)

// A chart's measures, in SVG's units.
const (
	letterWidth = 7 // on average, and a little more
	rowHeight   = 22
	titleHeight = 36
	longestBar  = 380
	margin      = 12
)

const style = `text{font:13px sans-serif;fill:#1f2328} .title{font-weight:bold} .sluice{fill:#0969da} .other{fill:#8c959f}`

// A chart is horizontal bars that start at zero.
type chart struct {
	title, file string
	bars        []bar
}

type bar struct {
	name, text string
	value      float64
}

func (b bar) isSluice() bool { return strings.HasPrefix(b.name, "sluice") }

func (c chart) svg() []byte {
	var (
		most         float64
		names, texts int
	)
	for _, b := range c.bars {
		most, names, texts = max(most, b.value), max(names, widthOf(b.name)), max(texts, widthOf(b.text))
	}
	left := margin + names + margin
	width := max(left+longestBar+texts, widthOf(c.title)+margin) + 2*margin
	height := titleHeight + len(c.bars)*rowHeight + margin
	contest := slices.ContainsFunc(c.bars, bar.isSluice) // or else every row is sluice's

	var out bytes.Buffer
	fmt.Fprintf(&out, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d">`+"\n", width, height)
	fmt.Fprintf(&out, `<style>%s</style><rect width="100%%" height="100%%" fill="#fff"/>`+"\n", style)
	fmt.Fprintf(&out, `<text class="title" x="%d" y="%d">%s</text>`+"\n", margin, rowHeight, html.EscapeString(c.title))
	for i, b := range c.bars {
		top, length, class := titleHeight+i*rowHeight, 1, "sluice"
		if most > 0 {
			length = max(int(longestBar*b.value/most), 1)
		}
		if contest && !b.isSluice() {
			class = "other"
		}
		fmt.Fprintf(&out, `<text x="%d" y="%d" text-anchor="end">%s</text>`, left-margin, top+13, html.EscapeString(b.name))
		fmt.Fprintf(&out, `<rect class="%s" x="%d" y="%d" width="%d" height="16"/>`, class, left, top, length)
		fmt.Fprintf(&out, `<text x="%d" y="%d">%s</text>`+"\n", left+length+margin/2, top+13, html.EscapeString(b.text))
	}
	out.WriteString("</svg>\n")
	return out.Bytes()
}

func widthOf(text string) int { return letterWidth * utf8.RuneCountInString(text) }
