package tpch

import (
	"math"
	"time"
)

// Dates are days since the first of 1992.
const (
	today   = 1263 // 1995-06-17
	lastDay = 2556 // 1998-12-31
)

// A generator writes the rows that belong to a key.
type generator struct {
	suppliers, customers, parts, orders, clerks int64

	prose string
	dates [lastDay + 1]string
}

func newGenerator(scale float64) *generator {
	scaled := func(rows float64) int64 { return int64(math.Round(rows * scale)) }
	g := &generator{
		suppliers: scaled(10_000), customers: scaled(150_000), parts: scaled(200_000), orders: scaled(1_500_000),
		clerks: scaled(1000), prose: makeProse(),
	}
	for day := range g.dates {
		g.dates[day] = time.Date(1992, time.January, 1+day, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
	}
	return g
}

func (g *generator) region(r *row, key int64) {
	r.number(key - 1)
	r.field(regions[key-1])
	r.comment(g.prose, 31, 115)
}

func (g *generator) nation(r *row, key int64) {
	r.number(key - 1)
	r.field(nations[key-1].name)
	r.number(nations[key-1].region)
	r.comment(g.prose, 31, 114)
}

func (g *generator) supplier(r *row, key int64) {
	r.contact("Supplier", key)
	r.comment(g.prose, 25, 100)
}

func (g *generator) customer(r *row, key int64) {
	r.contact("Customer", key)
	r.field(r.pick(segments))
	r.comment(g.prose, 29, 116)
}

func (g *generator) part(r *row, key int64) {
	maker := r.between(1, 5)
	r.number(key)
	r.format("%s %s %s %s %s", r.pick(colours), r.pick(colours), r.pick(colours), r.pick(colours), r.pick(colours))
	r.format("Manufacturer#%d", maker)
	r.format("Brand#%d%d", maker, r.between(1, 5))
	r.format("%s %s %s", r.pick(grades), r.pick(finishes), r.pick(metals))
	r.number(r.between(1, 50))
	r.format("%s %s", r.pick(packSizes), r.pick(packs))
	r.money(retailPrice(key))
	r.comment(g.prose, 5, 22)
}

func retailPrice(part int64) int64 { return 900_00 + part/10%20001 + 100*(part%1000) }

// supplierOf returns one of a part's four suppliers.
func (g *generator) supplierOf(part, which int64) int64 {
	return (part+which*(g.suppliers/4+(part-1)/g.suppliers))%g.suppliers + 1
}

func (g *generator) partSuppliers(r *row, part int64) {
	for which := range int64(4) {
		r.number(part)
		r.number(g.supplierOf(part, which))
		r.number(r.between(1, 9999))
		r.money(r.between(1_00, 1000_00))
		r.comment(g.prose, 49, 198)
	}
}

// An item is what an order's row needs to know of one of its lines.
type item struct{ part, quantity, discount, tax, shipped int64 }

func (i item) price() int64 { return i.quantity * retailPrice(i.part) }

// basket returns what the nth order and its lines must agree on.
func (g *generator) basket(n int64, room *[7]item) (key, date int64, items []item) {
	d := newDice(uint64(len(Tables)), n)
	date, items = d.between(0, lastDay-151), room[:d.between(1, 7)]
	for i := range items {
		items[i] = item{d.between(1, g.parts), d.between(1, 50), d.between(0, 10), d.between(0, 8), date + d.between(1, 121)}
	}
	return n/8*32 + n%8, date, items // only eight keys of every 32 are used
}

func (g *generator) order(r *row, n int64) {
	key, date, items := g.basket(n, new([7]item))
	var total int64
	open := 0
	for _, item := range items {
		total += item.price() * (100 - item.discount) / 100 * (100 + item.tax) / 100
		if item.shipped > today {
			open++
		}
	}
	status := "P"
	switch open {
	case 0:
		status = "F"
	case len(items):
		status = "O"
	}
	var customer int64
	for customer%3 == 0 { // every third has no orders
		customer = r.between(1, g.customers)
	}
	r.number(key)
	r.number(customer)
	r.field(status)
	r.money(total)
	r.field(g.dates[date])
	r.field(r.pick(priorities))
	r.format("Clerk#%09d", r.between(1, g.clerks))
	r.number(0)
	r.comment(g.prose, 19, 78)
}

func (g *generator) lineItems(r *row, n int64) {
	key, date, items := g.basket(n, new([7]item))
	for i, item := range items {
		received, returned, status := item.shipped+r.between(1, 30), "N", "F"
		if received <= today {
			returned = r.pick([]string{"R", "A"})
		}
		if item.shipped > today {
			status = "O"
		}
		r.number(key)
		r.number(item.part)
		r.number(g.supplierOf(item.part, r.between(0, 3)))
		r.number(int64(i + 1))
		r.number(item.quantity)
		r.money(item.price())
		r.money(item.discount)
		r.money(item.tax)
		r.field(returned)
		r.field(status)
		r.field(g.dates[item.shipped])
		r.field(g.dates[date+r.between(30, 90)])
		r.field(g.dates[received])
		r.field(r.pick(instructions))
		r.field(r.pick(modes))
		r.comment(g.prose, 10, 43)
	}
}
