package cli

import (
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"github.com/sluice/sluice/blockstore/vfs"
	"github.com/sluice/sluice/mapreduce"
	"github.com/sluice/sluice/tools/quantity"
)

// parseWhole reads a whole number, which may end in one of TeraGen's units.
func parseWhole(text string) (int64, bool) {
	n, ok := quantity.Parse(text, func(unit string) (uint64, bool) {
		value, ok := map[string]uint64{"": 1, "k": 1e3, "m": 1e6, "b": 1e9, "t": 1e12}[unit]
		return value, ok
	})
	if !ok || !n.IsInt() {
		return 0, false
	}
	return n.Num().Int64(), true
}

func parseRows(text string) (int64, error) {
	rows, ok := parseWhole(text)
	if !ok {
		return 0, fmt.Errorf("%q is not a number of rows; 1 GB is 10000000 rows, or 10m (k, m, b and t are 10^3 to 10^12)", text)
	}
	return rows, nil
}

// A size is a flag that holds a positive number of bytes.
type size = quantity.Size

// A count is a flag that holds a positive number.
type count int

func (c *count) Set(text string) error {
	n, ok := parseWhole(text)
	if !ok || n < 1 || strings.ContainsAny(text, "bB") { // 100B means bytes, not billions
		return errors.New("write a whole number, 1 or more")
	}
	*c = count(n)
	return nil
}

func (c *count) String() string { return strconv.Itoa(int(*c)) }
func (*count) Type() string     { return "N" }

// compression is the flag --compress.
type compression struct{ *mapreduce.Compression }

func (c compression) Set(text string) error { return c.UnmarshalText([]byte(text)) }
func (compression) Type() string            { return "auto|lz4|none" }

// A checksum is a flag that holds lower-case hex without leading zeros.
type checksum string

func (c *checksum) Set(text string) error {
	digits := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "0x")
	sum, ok := new(big.Int).SetString(digits, 16)
	if !ok || sum.Sign() < 0 {
		return errors.New("write the hex digits that teragen printed")
	}
	*c = checksum(sum.Text(16))
	return nil
}

func (c *checksum) String() string { return string(*c) }
func (*checksum) Type() string     { return "HEX" }

// A directory is a flag that holds a local path.
type directory string

func (d *directory) Set(text string) error {
	path, _ := vfs.Parse(text)
	if path.Scheme != "" && path.Scheme != "file" {
		return fmt.Errorf("%s is not a local path; write a plain path or file:///path", text)
	}
	*d = directory(path.Name)
	return checkPaths(text)
}

func (d *directory) String() string { return string(*d) }
func (*directory) Type() string     { return "DIR" }

// A location is a flag that holds a path on any file system.
type location string

func (l *location) Set(text string) error {
	*l = location(text)
	return checkPaths(text)
}

func (l *location) String() string { return string(*l) }
func (*location) Type() string     { return "DIR" }

// checkPaths refuses what cannot be a job's input or output.
func checkPaths(paths ...string) error {
	for _, text := range paths {
		if text == "-" {
			return errors.New("a job cannot use standard input or output; name a path, or write ./- for one called -")
		}
		if _, err := vfs.Parse(text); err != nil {
			return err
		}
	}
	return nil
}
