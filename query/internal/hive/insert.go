package hive

import (
	"context"
	"errors"
	"slices"

	"github.com/sluice/sluice/query/internal/catalog"
	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/format"
	"github.com/sluice/sluice/query/internal/plan"
)

// A partitionKey is an element of PARTITION (...). One without a value is dynamic.
type partitionKey struct {
	name  name
	value *term
}

// fieldIndex returns the place of a field, which kind describes.
func (b *binder) fieldIndex(fields []column.Field, wanted name, kind string) int {
	names := plan.Names(fields)
	i := slices.Index(names, wanted.text)
	if i < 0 {
		b.Fail(wanted.pos, "there is no %s %s%s", kind, wanted.text, choices(wanted.text, names))
	}
	return i
}

// distinctNames refuses a name that is given twice.
func (b *binder) distinctNames(names []name) {
	seen := map[string]bool{}
	for _, n := range names {
		if seen[n.text] {
			b.Fail(n.pos, "there are two columns called %s", n.text)
		}
		seen[n.text] = true
	}
}

// static returns the values that PARTITION (...) gives the first partition fields.
func (b *binder) static(t *catalog.Table, spec []partitionKey) (values []column.Value) {
	keys := t.Fields[len(t.Fields)-t.PartitionFields:]
	given := make([]*term, len(keys))
	var names []name
	for _, key := range spec {
		if len(keys) == 0 {
			b.Fail(key.name.pos, "table %s is not partitioned", t.Name)
		}
		given[b.fieldIndex(keys, key.name, "partition column")], names = key.value, append(names, key.name)
	}
	b.distinctNames(names)
	for i, value := range given {
		switch {
		case spec != nil && !slices.ContainsFunc(names, func(n name) bool { return n.text == keys[i].Name }):
			b.Fail(names[0].pos, "PARTITION must name %s too", keys[i].Name)
		case value == nil:
		case len(values) < i:
			b.Fail(value.pos, "%s has a value, so %s, which comes before it, needs one too", keys[i].Name, keys[len(values)].Name)
		case value.op == "-" && value.args[0].op == "-":
			b.Fail(value.pos, "this subtracts; a date needs quotes, as in '2013-01-31'")
		default:
			values = append(values, b.stored(value, keys[i], "PARTITION"))
		}
	}
	return values
}

// whole is static for a statement that cannot choose partitions by its rows.
func (b *binder) whole(t *catalog.Table, pos int, spec []partitionKey) []column.Value {
	values := b.static(t, spec)
	if missing := t.PartitionFields - len(values); missing > 0 {
		b.Fail(pos, "table %s is partitioned; give a value, as in PARTITION (%s = ...)", t.Name, t.Fields[len(t.Fields)-missing].Name)
	}
	return values
}

type insert struct {
	table     name
	overwrite bool
	spec      []partitionKey
	columns   []name
	pos       int
	query     query
}

// bind returns where the rows go, and a plan of their stored fields and then their dynamic partition fields.
func (s insert) bind(ctx context.Context, r *runner) (catalog.Target, plan.Node) {
	t := r.table(ctx, s.table)
	into := catalog.Target{Table: t, Static: r.static(t, s.spec), Overwrite: s.overwrite}
	stored := len(t.Fields) - t.PartitionFields
	all := slices.Concat(t.Fields[:stored], t.Fields[stored+len(into.Static):])
	given := all
	if s.columns != nil {
		r.distinctNames(s.columns)
		given = nil
		for _, name := range s.columns {
			given = append(given, all[r.fieldIndex(all, name, "column")])
		}
	}

	var rows relation
	if v, ok := s.query.(values); ok {
		rows = v.as(r.binder, given)
	} else {
		rows = s.query.bind(r.binder)
	}
	columns := rows.visible()
	if len(columns) != len(given) {
		hint := ""
		if len(all) > stored {
			hint = ", counting the partition columns without a value, which come last"
		}
		r.Fail(s.pos, "this query has %s, but the INSERT needs %d%s", counted(len(columns), "column"), len(given), hint)
	}
	if s.columns != nil {
		converted := scopeOf(r.converted(s.pos, columns, given))
		columns = nil
		for _, field := range all {
			columns = append(columns, append(converted[field.Name], named{value: null(field.Type)})[0])
		}
	}
	return into, r.finish(s.pos, rows, r.converted(s.pos, columns, all))
}

func (s insert) plan(ctx context.Context, r *runner) plan.Node {
	_, node := s.bind(ctx, r)
	return node
}

func (s insert) run(ctx context.Context, r *runner) error {
	into, node := s.bind(ctx, r)
	return r.Catalog.Insert(ctx, into, r.reading, r.producer(ctx, node, into.Table.Format, into.Table.PartitionFields-len(into.Static)))
}

// producer writes a plan's rows, whose last columns choose their partition.
func (r *runner) producer(ctx context.Context, node plan.Node, f format.Format, dynamic int) catalog.Producer {
	return func(dir string) (files []catalog.File, err error) {
		written, err := r.Engine.Write(ctx, node, f, dir, dynamic)
		for _, file := range written.Files {
			files = append(files, catalog.File(file))
		}
		return files, err
	}
}

type load struct {
	pos              int
	path             string
	local, overwrite bool
	table            name
	spec             []partitionKey
}

func (s load) run(ctx context.Context, r *runner) error {
	t := r.table(ctx, s.table)
	into := catalog.Target{Table: t, Static: r.whole(t, s.table.pos, s.spec), Overwrite: s.overwrite}
	_, err := r.Catalog.LoadData(ctx, into, s.path, s.local)
	r.Check(s.pos, err)
	return nil
}

type addPartitions struct {
	table       name
	ifNotExists bool
	partitions  []newPartition
}

type newPartition struct {
	spec     []partitionKey
	location string
}

func (s addPartitions) run(ctx context.Context, r *runner) error {
	t := r.table(ctx, s.table)
	values := make([][]column.Value, len(s.partitions))
	for i, p := range s.partitions {
		values[i] = r.whole(t, p.spec[0].name.pos, p.spec)
	}
	for i, p := range s.partitions {
		if err := r.Catalog.AddPartition(ctx, t, values[i], p.location); !s.ifNotExists || !errors.Is(err, catalog.ErrExists) {
			r.Check(p.spec[0].name.pos, err)
		}
	}
	return nil
}

// repair has nothing to do, since every query finds the partitions anew.
type repair struct{ table name }

func (s repair) run(ctx context.Context, r *runner) error {
	r.table(ctx, s.table)
	return nil
}
