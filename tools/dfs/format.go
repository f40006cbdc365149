package dfs

import (
	"fmt"
	"io/fs"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

// size returns a number as the flag -h asks for it.
func (c *command) size(n int64) string {
	if c.flags.has("h") {
		return humanSize(n)
	}
	return strconv.FormatInt(n, 10)
}

// humanSize is Hadoop's short form: "512", "1 K" if that is exact, else "1.0 K".
func humanSize(n int64) string {
	const units = " KMGTPE"
	if n < 0 && n != math.MinInt64 {
		return "-" + humanSize(-n)
	}
	unit := 0
	for n>>(10*unit) >= 1024 {
		unit++
	}
	one := int64(1) << (10 * unit)
	switch tenths := math.Round(float64(n) / float64(one) * 10); {
	case unit == 0:
		return strconv.FormatInt(n, 10)
	case n%one == 0:
		return fmt.Sprintf("%d %c", n/one, units[unit])
	case tenths == 10240:
		return fmt.Sprintf("1.0 %c", units[unit+1])
	default:
		return fmt.Sprintf("%.1f %c", tenths/10, units[unit])
	}
}

// permissionLetters returns permissions as rwxr-xr-t.
func permissionLetters(mode fs.FileMode) string {
	letters := []byte("rwxrwxrwx")
	for i := range letters {
		if mode&(0o400>>i) == 0 {
			letters[i] = '-'
		}
	}
	if mode&fs.ModeSticky != 0 {
		letters[8] = "Tt"[mode&1]
	}
	return string(letters)
}

// batchSize bounds the rows that wait to be measured, so that output of any
// length takes little memory. Columns may widen from one batch to the next.
const batchSize = 10_000

// A table prints rows in columns two spaces apart.
type table struct {
	console    *console
	alignRight bool // all columns but the first
	header     []string
	rows       [][]string
	widths     []int
}

func (t *table) add(row ...string) error {
	if t.widths == nil {
		t.widths = make([]int, len(row))
		if t.header != nil {
			t.rows = append(t.rows, t.header)
		}
	}
	if t.rows = append(t.rows, row); len(t.rows) < batchSize {
		return nil
	}
	return t.flush()
}

func (t *table) flush() error {
	for _, row := range t.rows {
		for i, cell := range row {
			t.widths[i] = max(t.widths[i], utf8.RuneCountInString(cell))
		}
	}
	for _, row := range t.rows {
		for i, cell := range row {
			if t.alignRight && i > 0 {
				row[i] = fmt.Sprintf("%*s", t.widths[i], cell)
			} else if i < len(row)-1 {
				row[i] = fmt.Sprintf("%-*s", t.widths[i], cell)
			}
		}
		if err := t.console.print(strings.Join(row, "  "), "\n"); err != nil {
			return err
		}
	}
	t.rows = t.rows[:0]
	return nil
}
