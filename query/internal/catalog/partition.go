package catalog

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sluice/sluice/blockstore/vfs"
	"github.com/sluice/sluice/query/internal/column"
)

const (
	// nullValue stands for NULL in a partition's name, and for the empty string.
	nullValue = "__HIVE_DEFAULT_PARTITION__"

	// special is what Hive escapes there, besides control characters.
	special = "\"#%'*/:=?\\{[]^"
)

// A partition is a directory of rows. A table without partition fields has one, without a name.
type partition struct {
	name   string // such as year=2013/month=1, which is the same for equal values
	values []column.Value
	dir    vfs.Path
}

func (t *Table) keys() []column.Field { return t.Fields[len(t.Fields)-t.PartitionFields:] }

// partitionName returns the name for values of the first keys.
func partitionName(keys []column.Field, values []column.Value) string {
	parts := make([]string, len(values))
	for i, value := range values {
		var text string
		if !value.Null {
			if value.Double == 0 {
				value.Double = 0 // and not -0
			}
			v := column.Vector{Type: keys[i].Type}
			v.Append(value)
			text = escape(string(v.AppendText(nil, 0)), special)
		}
		switch text {
		case "":
			text = nullValue
		case nullValue:
			text = "%5F" + text[1:]
		}
		parts[i] = escape(strings.ToLower(keys[i].Name), special) + "=" + text
	}
	return strings.Join(parts, "/")
}

// parseValue returns the value in one element of a partition's name, if the element is for key.
func parseValue(key column.Field, element string) (value column.Value, isKey, valid bool) {
	name, text, found := strings.Cut(element, "=")
	if !found || !strings.EqualFold(unescape(name), key.Name) {
		return value, false, false
	} else if text == nullValue || text == "" {
		return column.Value{Null: true}, true, true
	}
	v := column.Vector{Type: key.Type}
	bad := v.Parse([][]byte{[]byte(unescape(text))})
	return v.Value(0), true, bad == 0
}

// partitions returns those that were given a location, and those whose directories are in the
// table's. Anything else there is an error, unless some have locations, which may lie among it.
func (e entry) partitions(ctx context.Context, v version) (all []partition, err error) {
	keys, located := v.table.keys(), map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(v.Table.Located)) {
		p, elements := partition{name: name}, strings.Split(name, "/")
		for i, element := range elements[:min(len(elements), len(keys))] {
			if value, _, valid := parseValue(keys[i], element); valid {
				p.values = append(p.values, value)
			}
		}
		if len(p.values) != len(keys) {
			return nil, fmt.Errorf("read table %s: %s is damaged: %q is not a partition", e.name, e.recordOf(v), name)
		}
		if p.dir, err = e.path(ctx, v.Table.Located[name]); err != nil {
			return nil, err
		}
		all, located[p.dir.FS.URI()+realName(p.dir)] = append(all, p), true
	}
	var stray error
	var walk func(dir vfs.Path, values []column.Value) error
	walk = func(dir vfs.Path, values []column.Value) error {
		if len(values) == len(keys) {
			all = append(all, partition{partitionName(keys, values), values, dir})
			return nil
		}
		infos, err := e.listRows(ctx, v, dir)
		if err != nil {
			return err
		}
		for _, info := range infos {
			key, below := keys[len(values)], dir.Join(info.Name)
			switch value, isKey, valid := parseValue(key, info.Name); {
			case !isKey || !e.files.isDir(ctx, dir, info):
				if stray == nil && len(located) == 0 && !hidden(info.Name) {
					stray = fmt.Errorf("read table %s: %s is in no partition; put rows in directories called %s=VALUE, "+
						"or name theirs with ALTER TABLE ADD PARTITION, and move anything else away", e.name, below, key.Name)
				}
			case len(located) > 0 && located[below.FS.URI()+realName(below)]:
			case !valid:
				return fmt.Errorf("read table %s: the directory %s is not named for a value of the type %s; rename it, or move it away", e.name, below, key.Type)
			default:
				if err := walk(below, append(slices.Clip(values), value)); err != nil {
					return err
				}
			}
		}
		return nil
	}
	err = walk(v.root, nil)
	return all, cmp.Or(err, stray)
}

// listRows lists one of a table's directories. The table's own in the warehouse need not exist.
func (e entry) listRows(ctx context.Context, v version, dir vfs.Path) ([]vfs.Info, error) {
	infos, err := e.files.list(ctx, dir)
	if err == nil || missing(err) && dir == v.root && v.Table.Location == "" {
		return infos, nil
	}
	return nil, fmt.Errorf("read table %s: %w; check its location", e.name, err)
}

// directory returns where the new files of a partition go.
func (e entry) directory(ctx context.Context, v version, name string) (vfs.Path, error) {
	if at, ok := v.Table.Located[name]; ok {
		return e.path(ctx, at)
	}
	return v.root.Join(name), nil
}

// Partitions returns the names of a table's partitions, such as year=2013/month=1, in order.
func (c *Catalog) Partitions(ctx context.Context, table string) (names []string, err error) {
	err = c.view(ctx, table, func(e entry, v version) error {
		if v.table.PartitionFields == 0 {
			return fmt.Errorf("table %s is not partitioned", e.name)
		}
		all, err := e.partitions(ctx, v)
		names = names[:0]
		for _, p := range all {
			names = append(names, p.name)
		}
		return err
	})
	slices.Sort(names)
	return slices.Compact(names), err
}

// AddPartition makes the directory of a partition, at location unless that is empty. As
// directories are found without it, it is content with one that is there. It returns
// [ErrExists] if the partition is somewhere else.
func (c *Catalog) AddPartition(ctx context.Context, t *Table, values []column.Value, location string) error {
	if len(values) == 0 || len(values) != t.PartitionFields {
		return fmt.Errorf("table %s has %d partition columns, and a partition needs a value for each", t.Name, t.PartitionFields)
	}
	e, err := c.entry(ctx, t.Name)
	if err != nil {
		return err
	}
	name := partitionName(t.keys(), values)
	return (&draft{entry: e}).commit(ctx, func(present version) (version, error) {
		v, err := e.successor(present, t)
		if err != nil {
			return v, err
		}
		dir, err := e.directory(ctx, v, name)
		if err == nil && location != "" {
			dir, err = e.locate(ctx, &v, name, location)
		}
		if err == nil {
			err = e.files.makeDir(ctx, dir)
		}
		return v, err
	})
}

// locate gives a partition a location, unless it has another. As in Hive, a relative one is in the table's directory.
func (e entry) locate(ctx context.Context, v *version, name, location string) (vfs.Path, error) {
	if typed, err := vfs.Parse(location); err == nil && typed.Scheme == "" && !path.IsAbs(location) {
		location = e.text(ctx, v.root.Join(location))
	}
	dir, err := e.location(ctx, location)
	if err != nil {
		return dir, err
	}
	all, _ := e.partitions(ctx, *v) // a location is also the cure for a directory whose name is not a value
	for _, p := range all {
		if p.name == name && p.dir.URI() != dir.URI() {
			return dir, fmt.Errorf("partition %s of table %s %w, in %s", name, e.name, ErrExists, p.dir)
		}
	}
	changed := *v.Table
	changed.Located = map[string]place{name: e.place(dir)}
	maps.Copy(changed.Located, v.Table.Located)
	v.Table = &changed
	return dir, nil
}
