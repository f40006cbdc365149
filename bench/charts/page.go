package main

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	image  = regexp.MustCompile(`^!\[(.+)\]\((\S+\.svg) "(.+)"\)$`)
	number = regexp.MustCompile(`^\d[\d,]*(\.\d+)?`)
	markup = strings.NewReplacer("**", "", "`", "")
)

// chartsOf returns the charts that a page asks for.
func chartsOf(page string) ([]chart, error) {
	var (
		charts  []chart
		table   [][]string
		inTable bool
	)
	for i, line := range strings.Split(page, "\n") {
		line = strings.TrimSpace(line)
		wasInTable := inTable
		if inTable = strings.HasPrefix(line, "|"); inTable {
			if !wasInTable {
				table = nil
			}
			table = append(table, cells(line))
		} else if m := image.FindStringSubmatch(line); m != nil {
			bars, err := barsOf(table, m[3])
			if err != nil {
				return nil, fmt.Errorf("line %d: %w", i+1, err)
			}
			charts = append(charts, chart{title: m[1], file: m[2], bars: bars})
		}
	}
	return charts, nil
}

func cells(line string) []string {
	row := strings.Split(strings.Trim(markup.Replace(line), "|"), "|")
	for i := range row {
		row[i] = strings.TrimSpace(row[i])
	}
	return row
}

// barsOf leaves out the rows that have no number in the column.
func barsOf(table [][]string, column string) (bars []bar, err error) {
	if len(table) < 2 || !slices.Contains(table[0], column) {
		return nil, fmt.Errorf("the table before the chart has no column %q", column)
	}
	at := slices.Index(table[0], column)
	for _, row := range table[2:] {
		if at >= len(row) {
			continue
		}
		if value, err := strconv.ParseFloat(strings.ReplaceAll(number.FindString(row[at]), ",", ""), 64); err == nil {
			bars = append(bars, bar{name: row[0], text: row[at], value: value})
		}
	}
	if len(bars) == 0 {
		return nil, fmt.Errorf("the column %q has no numbers", column)
	}
	return bars, nil
}
