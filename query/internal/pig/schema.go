package pig

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/syntax"
)

// A kind is one of Pig's types, by its name.
type kind string

const (
	undeclared kind = ""
	bytearray  kind = "bytearray" // text that takes the type which its use calls for
	chararray  kind = "chararray"
	boolean    kind = "boolean"
	int32Kind  kind = "int"
	long       kind = "long"
	float      kind = "float"
	double     kind = "double"
	datetime   kind = "datetime"
	tuple      kind = "tuple"
	bag        kind = "bag"

	// A line is all the fields of a row that has no schema, as text between separators.
	// It is the only field of its relation, tuple or bag.
	line kind = "row without a schema"
)

func (k kind) withArticle() string {
	if k == int32Kind {
		return "an int"
	}
	return "a " + string(k)
}

// numbers are the numeric kinds, from the narrowest.
var numbers = []kind{int32Kind, long, float, double}

var simpleTypes = map[kind]column.Type{
	bytearray: column.Of(column.String), chararray: column.Of(column.String), boolean: column.Of(column.Bool),
	int32Kind: column.IntOf(32), long: column.IntOf(64), float: column.Of(column.Double), double: column.Of(column.Double),
	datetime: column.Of(column.Timestamp),
}

// A field is a type, with a name if it has one.
type field struct {
	name   string
	kind   kind
	fields []field // of a tuple, or of a bag's tuples

	// A line has a separator. Its fields are bytearrays that are NULL when empty, unless they are strings.
	separator string
	strings   bool
}

func (f field) numeric() bool  { return slices.Contains(numbers, f.kind) }
func (f field) integral() bool { return f.kind == int32Kind || f.kind == long }
func (f field) nested() bool   { return f.kind == tuple || f.kind == bag }

func (f field) columnType() column.Type {
	switch f.kind {
	case tuple:
		return column.Type{Kind: column.Tuple, Fields: columnFields(f.fields)}
	case bag:
		return column.Type{Kind: column.Bag, Fields: columnFields(f.fields)}
	case line:
		return column.Of(column.String)
	}
	return simpleTypes[f.kind]
}

func columnFields(fields []field) []column.Field {
	columns := make([]column.Field, len(fields))
	for i, f := range fields {
		columns[i] = column.Field{Name: f.name, Type: f.columnType()}
	}
	return columns
}

// String returns the field as DESCRIBE shows it.
func (f field) String() string {
	text := string(f.kind)
	switch f.kind {
	case line:
		return ""
	case tuple:
		text = "(" + listed(f.fields) + ")"
	case bag:
		text = "{(" + listed(f.fields) + ")}"
	}
	if f.name == "" {
		return text
	}
	return f.name + ": " + text
}

func listed(fields []field) string {
	texts := make([]string, len(fields))
	for i, f := range fields {
		texts[i] = f.String()
	}
	return strings.Join(texts, ",")
}

func (r relation) schemaless() bool { return r.columns[0].kind == line }

func (r relation) describe(alias string) string {
	if r.schemaless() {
		return "Schema for " + alias + " unknown.\n"
	}
	return alias + ": {" + listed(fieldsOf(r.columns)) + "}\n"
}

// schema reads what follows AS.
func (s *script) schema() (fields []field) {
	several, seen := s.Accept("("), map[string]bool{}
	for more := true; more; more = several && s.Accept(",") {
		name := s.Take(syntax.Word, "the name of a field")
		if seen[name.Text] {
			s.Fail(name.Pos, "two fields are called %s", name.Text)
		}
		f := field{name: name.Text}
		if seen[f.name] = true; s.Accept(":") {
			f.kind = s.kind()
		}
		fields = append(fields, f)
	}
	if several {
		s.Expect(")")
	}
	return fields
}

// kind reads the name of a type.
func (s *script) kind() kind {
	t := s.Token
	k := kind(strings.ToLower(t.Text))
	switch _, simple := simpleTypes[k]; {
	case simple && t.Kind == syntax.Word:
	case t.Is("bigdecimal") || t.Is("biginteger"):
		s.Fail(t.Pos, "the type %s is not supported; use long or double, or DECIMAL in HiveQL", k)
	case t.Is("map") || t.Is("["):
		s.Fail(t.Pos, "maps are not supported")
	case t.Is("tuple") || t.Is("(") || t.Is("bag") || t.Is("{"):
		s.Fail(t.Pos, "declaring a tuple or a bag is not supported; GROUP, TOKENIZE and TOTUPLE make them")
	default:
		s.Expected("int, long, float, double, chararray, bytearray, boolean or datetime")
	}
	s.Next()
	return k
}
