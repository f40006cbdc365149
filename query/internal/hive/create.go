package hive

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/sluice/sluice/query/internal/catalog"
	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/plan"
	"github.com/sluice/sluice/query/internal/syntax"
)

type create struct {
	name        name
	ifNotExists bool
	table       catalog.Table // without its fields

	columns, keys []definition // those of a query's keys have only names
	like          *name
	pos           int
	query         query
}

type definition struct {
	name    name
	t       column.Type
	comment string
}

// createClauses are how the clauses after the columns begin. Hive wants them in this order.
var createClauses = []string{"COMMENT", "PARTITIONED BY", "ROW FORMAT", "STORED AS", "LOCATION", "TBLPROPERTIES"}

func (p parser) create() statement {
	s := create{table: catalog.Table{External: p.Accept("EXTERNAL")}}
	p.Expect("TABLE")
	s.ifNotExists, s.name = p.Accept("IF NOT EXISTS"), p.tableName()
	if p.Accept("LIKE") {
		s.like = new(p.tableName())
	} else if p.At("(") {
		s.columns = list(p, func() definition { return p.definition(true) })
	}

	var storage storage
	seen := map[string]bool{}
	for {
		p.refuse(unsupportedStorage)
		i := slices.IndexFunc(createClauses, p.At)
		if i < 0 {
			break
		}
		clause := createClauses[i]
		if seen[clause] {
			p.Fail(p.Token.Pos, "this table already has %s", clause)
		} else if s.like != nil && clause != "LOCATION" {
			p.unsupported(p.Token.Pos, clause+" with LIKE", "list the columns, or use CREATE TABLE AS")
		}
		seen[clause] = p.Accept(clause)
		switch clause {
		case "COMMENT":
			s.table.Comment = p.string("the comment")
		case "PARTITIONED BY":
			s.keys = list(p, func() definition { return p.definition(s.columns != nil) })
		case "ROW FORMAT":
			p.rowFormat(&storage)
		case "STORED AS":
			p.storedAs(&storage)
		case "LOCATION":
			s.table.Location = p.path()
		default:
			storage.ofTable = p.properties()
		}
	}
	p.settle(storage, s.name.pos, &s.table)

	switch {
	case s.like != nil:
	case s.columns != nil && p.At("AS"):
		p.Fail(p.Token.Pos, "CREATE TABLE AS takes its columns from the query; leave out their list, or INSERT afterwards")
	case s.columns != nil:
	case !p.Accept("AS"):
		p.Expected("a list of columns after the table's name, or AS and a query")
	default:
		s.pos, s.query = p.Token.Pos, p.query()
	}
	return s
}

func (p parser) definition(typed bool) definition {
	p.refuse(unsupportedConstraints)
	d := definition{name: p.anyName("a column's name")}
	if !typed {
		if p.Token.Kind == syntax.Word {
			p.Fail(p.Token.Pos, "without a list of columns, PARTITIONED BY takes only the names of the query's columns")
		}
		return d
	}
	d.t, _ = p.columnType()
	p.refuse(unsupportedConstraints)
	if p.Refuse("DEFAULT", "UNIQUE", "REFERENCES"); p.Accept("COMMENT") {
		d.comment = p.string("the comment")
	}
	return d
}

// bind returns the table in full, and the plan of its first rows if it has any.
func (s create) bind(ctx context.Context, r *runner) (t catalog.Table, node plan.Node) {
	t = s.table
	t.Name, t.PartitionFields = s.name.text, len(s.keys)
	if s.like != nil {
		model := r.table(ctx, *s.like)
		t.Format, t.Fields, t.PartitionFields, t.Comments = model.Format, model.Fields, model.PartitionFields, model.Comments
		t.Properties = maps.Clone(model.Properties)
		return t, nil
	}
	var names []name
	for _, d := range slices.Concat(s.columns, s.keys) {
		names, t.Comments = append(names, d.name), append(t.Comments, d.comment)
		t.Fields = append(t.Fields, column.Field{Name: d.name.text, Type: d.t})
	}
	r.distinctNames(names)
	if r.checkWidth(s.name.pos, len(names)); s.query == nil {
		return t, nil
	}

	rows := s.query.bind(r.binder)
	columns := rows.visible()
	names, t.Comments = nil, nil
	for _, c := range columns {
		if names = append(names, name{c.name, s.pos}); c.value.Type.Kind == column.Null {
			r.Fail(s.pos, "the column %s has no type; write it as CAST(NULL AS STRING), or another type", c.name)
		}
	}
	r.distinctNames(names)
	for _, key := range s.keys {
		i := r.fieldIndex(fieldsOf(columns), key.name, "column")
		columns = slices.Concat(columns[:i], columns[i+1:], columns[i:i+1])
	}
	if len(s.keys) == len(columns) {
		r.Fail(s.pos, "a table needs a column that is not a partition column")
	}
	t.Fields = fieldsOf(columns)
	return t, r.finish(s.pos, rows, columns)
}

func (s create) plan(ctx context.Context, r *runner) plan.Node {
	_, node := s.bind(ctx, r)
	return node
}

func (s create) run(ctx context.Context, r *runner) error {
	if s.ifNotExists {
		if _, err := r.Catalog.Get(ctx, s.name.text); err == nil {
			return nil
		}
	}
	t, node := s.bind(ctx, r)
	var produce catalog.Producer
	if node != nil {
		produce = r.producer(ctx, node, t.Format, t.PartitionFields)
	}
	absent := ""
	if node == nil && t.Location != "" {
		absent = r.absent(ctx, t.Location)
	}
	err := r.Catalog.Create(ctx, t, r.reading, produce)
	switch exists := errors.Is(err, catalog.ErrExists); {
	case err == nil && absent != "":
		r.Engine.Notef("table %s is empty: %s did not exist, and has been made", t.Name, absent)
	case exists && s.ifNotExists:
		return nil
	case exists:
		r.Fail(s.name.pos, "%w; drop it first, or write CREATE TABLE IF NOT EXISTS", err)
	case node == nil:
		r.Check(s.name.pos, err)
	}
	return err
}

// absent returns a location in full if there is nothing there, as when it is mistyped.
func (r *runner) absent(ctx context.Context, location string) string {
	dir, err := r.Engine.Resolver.Reach(ctx, location)
	if err == nil {
		if _, err := dir.FS.Lstat(ctx, dir.Name); errors.Is(err, fs.ErrNotExist) {
			return dir.URI()
		}
	}
	return ""
}

type drop struct {
	table    name
	ifExists bool
}

func (s drop) run(ctx context.Context, r *runner) error {
	if err := r.Catalog.Drop(ctx, s.table.text); !s.ifExists || !errors.Is(err, catalog.ErrNoTable) {
		r.checkTable(ctx, s.table, err)
	}
	return nil
}
