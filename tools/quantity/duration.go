package quantity

import (
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"time"
)

const day = 24 * time.Hour

// A Duration is a time that is not negative, in Go's notation or in days. It
// serves as a flag and as a TOML value. Were it not a struct, a bare number in
// TOML would be taken for nanoseconds.
type Duration struct{ time.Duration }

func (d *Duration) Set(text string) error {
	value, err := time.ParseDuration(text)
	if days, ok := Parse(text, func(unit string) (uint64, bool) { return uint64(day), unit == "d" }); ok {
		value, err = time.Duration(new(big.Int).Quo(days.Num(), days.Denom()).Int64()), nil
	}
	if err != nil || value < 0 {
		return errors.New("write a time such as 90m, 12h or 7d")
	}
	d.Duration = value
	return nil
}

func (d Duration) String() string {
	if d.Duration > 0 && d.Duration%day == 0 {
		return strconv.Itoa(int(d.Duration/day)) + "d"
	}
	return d.Duration.String()
}

func (*Duration) Type() string { return "TIME" }

func (d *Duration) UnmarshalText(text []byte) error {
	if err := d.Set(string(text)); err != nil {
		return fmt.Errorf("%q is not a time; %w", text, err)
	}
	return nil
}
