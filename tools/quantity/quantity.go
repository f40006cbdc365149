// Package quantity reads sizes and counts as people type them.
package quantity

import (
	"errors"
	"math"
	"math/big"
	"regexp"
	"strings"

	"github.com/dustin/go-humanize"
)

// A comma is accepted only between thousands: in 1,5GB it may be a decimal point.
var syntax = regexp.MustCompile(`^((?:[1-9]\d{0,2}(?:,\d{3})+|\d[\d_]*)(?:\.\d+)?(?:e\d{1,2})?) ?([a-z]*)$`)

// parse reads a number and the unit after it, in any letter case.
func parse(text string, unitValue func(unit string) (uint64, bool)) (*big.Rat, bool) {
	match := syntax.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if match == nil {
		return nil, false
	}
	number, isNumber := new(big.Rat).SetString(strings.NewReplacer(",", "", "_", "").Replace(match[1]))
	unit, isUnit := unitValue(match[2])
	if !isNumber || !isUnit {
		return nil, false
	}
	number.Mul(number, new(big.Rat).SetUint64(unit))
	return number, number.Cmp(big.NewRat(math.MaxInt64, 2)) < 0
}

// ParseWhole reads a whole number, which may end in k, m, b or t for 10^3 to 10^12.
func ParseWhole(text string) (int64, bool) {
	n, ok := parse(text, func(unit string) (uint64, bool) {
		value, ok := map[string]uint64{"": 1, "k": 1e3, "m": 1e6, "b": 1e9, "t": 1e12}[unit]
		return value, ok
	})
	if !ok || !n.IsInt() {
		return 0, false
	}
	return n.Num().Int64(), true
}

// ParseSize reads a positive number of bytes. G and GB are 10^9, Gi and GiB 2^30.
func ParseSize(text string) (int64, error) {
	bytes, ok := parse(text, func(unit string) (uint64, bool) {
		value, err := humanize.ParseBytes("1" + unit)
		return value, err == nil
	})
	if !ok || bytes.Cmp(big.NewRat(1, 1)) < 0 {
		return 0, errors.New("write a size such as 500MB, 4GiB or 1.5t")
	}
	return new(big.Int).Quo(bytes.Num(), bytes.Denom()).Int64(), nil
}

// A Size is a number of bytes in a flag or a configuration file. Zero means
// that none was given.
type Size int64

// Set reads a size with [ParseSize].
func (s *Size) Set(text string) error {
	bytes, err := ParseSize(text)
	if err == nil {
		*s = Size(bytes)
	}
	return err
}

// UnmarshalText is [Size.Set].
func (s *Size) UnmarshalText(text []byte) error { return s.Set(string(text)) }

// String rounds the size for people to read.
func (s *Size) String() string {
	if *s == 0 {
		return ""
	}
	return humanize.Bytes(uint64(*s))
}

// Type names the value in a command's help.
func (*Size) Type() string { return "SIZE" }
