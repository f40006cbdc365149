package tpch

import (
	"fmt"
	"math/bits"
	"strconv"
)

// dice are the random numbers of SplitMix64.
type dice uint64

func newDice(stream uint64, key int64) dice {
	d := dice(stream<<56 ^ uint64(key))
	return dice(d.next())
}

func (d *dice) next() uint64 {
	*d += 0x9e3779b97f4a7c15
	z := uint64(*d)
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

// between returns a number from least to most, each as likely.
func (d *dice) between(least, most int64) int64 {
	n, _ := bits.Mul64(d.next(), uint64(most-least+1))
	return least + int64(n)
}

func (d *dice) pick(from []string) string { return from[d.between(0, int64(len(from)-1))] }

// A row is text in the making. Each method adds a field.
type row struct {
	dice
	text []byte
}

func (r *row) field(text string) { r.text = append(append(r.text, text...), '|') }
func (r *row) number(n int64)    { r.text = append(strconv.AppendInt(r.text, n, 10), '|') }

func (r *row) format(format string, args ...any) {
	r.text = append(fmt.Appendf(r.text, format, args...), '|')
}

func (r *row) money(cents int64) {
	if cents < 0 {
		r.text, cents = append(r.text, '-'), -cents
	}
	r.text = append(strconv.AppendInt(r.text, cents/100, 10), '.', byte('0'+cents/10%10), byte('0'+cents%10), '|')
}

// contact adds the fields that suppliers and customers share: key, name, address, nation, phone and balance.
func (r *row) contact(kind string, key int64) {
	const letters = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ,."
	r.number(key)
	r.format("%s#%09d", kind, key)
	for range r.between(10, 40) {
		r.text = append(r.text, letters[r.next()%uint64(len(letters))])
	}
	r.field("")
	nation := r.between(0, int64(len(nations)-1))
	r.number(nation)
	r.format("%d-%d-%d-%d", nation+10, r.between(100, 999), r.between(100, 999), r.between(1000, 9999))
	r.money(r.between(-999_99, 9999_99))
}

// comment ends the row with a piece of prose.
func (r *row) comment(prose string, shortest, longest int64) {
	start := r.between(0, int64(len(prose))-longest)
	r.text = append(append(r.text, prose[start:start+r.between(shortest, longest)]...), '\n')
}
