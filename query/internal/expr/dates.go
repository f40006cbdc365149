package expr

import (
	"bytes"
	"slices"
	"time"

	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/decimal"
)

const (
	microsPerSecond = 1_000_000
	secondsPerDay   = column.MicrosPerDay / microsPerSecond
	allDays         = column.MaxDate - column.MinDate + 1 // a step as long leaves the calendar from anywhere
)

func init() {
	define(map[string]binder{
		"year":           datePart(func(year, _, _ int) int { return year }),
		"quarter":        datePart(func(_, month, _ int) int { return (month + 2) / 3 }),
		"month":          datePart(func(_, month, _ int) int { return month }),
		"day dayofmonth": datePart(func(_, _, day int) int { return day }),
		"dayofweek":      each("date -> int", func(r *row) { r.setInt(weekday(r.int(0)) + 1) }),
		"weekofyear": each("date -> int", func(r *row) {
			_, week := time.Unix(r.int(0)*secondsPerDay, 0).UTC().ISOWeek()
			r.setInt(int64(week))
		}),
		"hour":   timePart(3600, 24),
		"minute": timePart(60, 60),
		"second": timePart(1, 60),

		"to_date":        each("date -> date", func(r *row) { r.setInt(r.int(0)) }),
		"datediff":       each("date, date -> int", func(r *row) { r.setInt(r.int(0) - r.int(1)) }),
		"date_add":       each("date, int -> date", func(r *row) { r.setMoment(r.int(0)+clamp(r.int(1), allDays), 0) }),
		"date_sub":       each("date, int -> date", func(r *row) { r.setMoment(r.int(0)-clamp(r.int(1), allDays), 0) }),
		"last_day":       each("date -> date", func(r *row) { r.setInt(lastDay(r.int(0))) }),
		"add_months":     each("date, int -> date", addMonths),
		"next_day":       each("date, string -> date", nextDay),
		"trunc":          each("date, string -> date", truncateDate),
		"months_between": each("timestamp, timestamp -> double", monthsBetween),

		"$time_of_day": parseTimeOfDay,
		"$plus_days":   plusInterval(func(days, n int64) int64 { return days + clamp(n, allDays) }),
		"$plus_months": plusInterval(plusMonths),
		"add_micros": each("timestamp, int -> timestamp", func(r *row) {
			r.setMoment(column.SplitTimestamp(r.int(0) + clamp(r.int(1), allDays*column.MicrosPerDay)))
		}),
	})
}

func clamp(n, limit int64) int64 { return max(-limit, min(n, limit)) }

// floorDiv divides by a positive number, and rounds down.
func floorDiv(n, divisor int64) int64 { return n/divisor - bit(n%divisor < 0) }

// weekday is 0 on Sundays.
func weekday(days int64) int64 { return (days%7 + 11) % 7 }

// setMoment sets a date or a timestamp, which is NULL beyond the years 0 to 9999.
func (r *row) setMoment(days, micros int64) {
	switch {
	case days < column.MinDate || days > column.MaxDate:
		r.setNull()
	case r.out.Type.Kind == column.Date:
		r.setInt(days)
	default:
		r.setInt(days*column.MicrosPerDay + micros)
	}
}

func datePart(pick func(year, month, day int) int) binder {
	return each("date -> int", func(r *row) { r.setInt(int64(pick(column.CivilDate(r.int(0))))) })
}

func timePart(seconds, count int64) binder {
	ofTimestamp := each("timestamp -> int", func(r *row) {
		_, micros := column.SplitTimestamp(r.int(0))
		r.setInt(micros / microsPerSecond / seconds % count)
	})
	return func(c *call) (err error) {
		if len(c.args) == 1 && c.args[0].Type.Kind == column.String {
			if c.args[0], err = Call("$time_of_day", c.args[0]); err != nil {
				return err
			}
		}
		return ofTimestamp(c)
	}
}

// parseTimeOfDay is a cast to a timestamp that also takes a time alone, such as 12:58:59.
func parseTimeOfDay(c *call) error {
	c.run = func(out *column.Vector, args []*column.Vector) error {
		texts := slices.Clone(args[0].Bytes)
		for i, s := range texts {
			if bytes.IndexByte(s[:min(len(s), 3)], ':') > 0 {
				texts[i] = append([]byte("1970-01-01 "), s...)
			}
		}
		out.Parse(texts)
		return nil
	}
	return c.takes("string -> timestamp")
}

// plusInterval moves a date or a timestamp by whole days, and keeps its type and its time.
func plusInterval(move func(days, n int64) int64) binder {
	return func(c *call) error {
		if len(c.args) > 0 && c.args[0].Type.Kind == column.Date {
			return each("date, int -> date", func(r *row) { r.setMoment(move(r.int(0), r.int(1)), 0) })(c)
		}
		return each("timestamp, int -> timestamp", func(r *row) {
			days, micros := column.SplitTimestamp(r.int(0))
			r.setMoment(move(days, r.int(1)), micros)
		})(c)
	}
}

func plusMonths(days, n int64) int64 {
	year, month, day := column.CivilDate(days)
	months := int64(12*year+month-1) + clamp(n, allDays)
	year = int(floorDiv(months, 12))
	month = int(months) - 12*year + 1
	return column.Days(year, month, min(day, column.DaysIn(year, month)))
}

func lastDay(days int64) int64 {
	year, month, day := column.CivilDate(days)
	return days + int64(column.DaysIn(year, month)-day)
}

func addMonths(r *row) {
	days := plusMonths(r.int(0), r.int(1))
	if r.int(0) == lastDay(r.int(0)) {
		days = lastDay(days)
	}
	r.setMoment(days, 0)
}

func nextDay(r *row) {
	for day := range time.Weekday(7) {
		if name := day.String(); isOneOf(r.text(1), name, name[:3], name[:2]) {
			r.setMoment(r.int(0)+(int64(day)-weekday(r.int(0))+6)%7+1, 0)
			return
		}
	}
	r.setNull()
}

func truncateDate(r *row) {
	year, month, _ := column.CivilDate(r.int(0))
	switch unit := r.text(1); {
	case isOneOf(unit, "MONTH", "MON", "MM"):
		r.setInt(column.Days(year, month, 1))
	case isOneOf(unit, "QUARTER", "Q"):
		r.setInt(column.Days(year, (month-1)/3*3+1, 1))
	case isOneOf(unit, "YEAR", "YYYY", "YY"):
		r.setInt(column.Days(year, 1, 1))
	default:
		r.setNull()
	}
}

func isOneOf(word []byte, names ...string) bool {
	for _, name := range names {
		if bytes.EqualFold(word, []byte(name)) {
			return true
		}
	}
	return false
}

func monthsBetween(r *row) {
	place := func(arg int) (months, day int, seconds int64, last bool) {
		days, micros := column.SplitTimestamp(r.int(arg))
		year, month, day := column.CivilDate(days)
		return 12*year + month, day, int64(day)*secondsPerDay + micros/microsPerSecond, days == lastDay(days)
	}
	aMonths, aDay, aSeconds, aLast := place(0)
	bMonths, bDay, bSeconds, bLast := place(1)
	between := float64(aMonths - bMonths)
	if aDay != bDay && (!aLast || !bLast) {
		between += float64(aSeconds-bSeconds) / (31 * secondsPerDay)
	}
	r.setDouble(roundDouble(between, 8, decimal.HalfUp))
}
