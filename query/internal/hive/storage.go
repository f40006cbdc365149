package hive

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/sluice/sluice/query/internal/catalog"
	"github.com/sluice/sluice/query/internal/format"
	"github.com/sluice/sluice/query/internal/syntax"
)

const lazySimpleSerde = "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe"

// classes are the SerDes and the file formats that can be named, by their classes' last names.
var classes = map[string]format.Kind{
	"LazySimpleSerDe": format.Delimited, "OpenCSVSerde": format.CSV, "CSVSerde": format.CSV, "ParquetHiveSerDe": format.Parquet,
	"TextInputFormat": format.Delimited, "HiveIgnoreKeyTextOutputFormat": format.Delimited, "IgnoreKeyTextOutputFormat": format.Delimited,
	"MapredParquetInputFormat": format.Parquet, "MapredParquetOutputFormat": format.Parquet,
}

// storage is what the clauses of CREATE TABLE say of its files.
type storage struct {
	rows, files      format.Kind // by ROW FORMAT and by STORED AS
	ofSerde, ofTable []property
}

type property struct {
	pos         int
	name, value string
}

func (p parser) properties() []property {
	return list(p, func() property {
		pos, name := p.Token.Pos, p.string("a property's name")
		p.Expect("=")
		return property{pos, name, p.string("the property's value")}
	})
}

func (p parser) class() format.Kind {
	pos, class := p.Token.Pos, p.string("a class")
	kind, ok := classes[class[strings.LastIndexByte(class, '.')+1:]]
	if !ok {
		p.unsupported(pos, "the class "+class, "tables are delimited text, CSV (OpenCSVSerde) or Parquet")
	}
	return kind
}

func (p parser) rowFormat(s *storage) {
	if p.Accept("SERDE") {
		if s.rows = p.class(); p.Accept("WITH SERDEPROPERTIES") {
			s.ofSerde = p.properties()
		}
		return
	}
	if s.rows = format.Delimited; !p.Accept("DELIMITED") {
		p.Expected("DELIMITED or SERDE")
	}
	clauses := [][2]string{
		{"FIELDS TERMINATED BY", "field.delim"}, {"ESCAPED BY", "escape.delim"},
		{"COLLECTION ITEMS TERMINATED BY", "collection.delim"}, {"MAP KEYS TERMINATED BY", "mapkey.delim"},
		{"LINES TERMINATED BY", "line.delim"}, {"NULL DEFINED AS", "serialization.null.format"},
	}
	for _, clause := range clauses {
		if first, _, _ := strings.Cut(clause[0], " "); p.At(first) {
			p.Expect(clause[0])
			pos := p.Token.Pos
			s.ofSerde = append(s.ofSerde, property{pos, clause[1], p.string("a character")})
		}
	}
	if p.At("ENCLOSED BY") || p.At("OPTIONALLY ENCLOSED BY") {
		p.unsupported(p.Token.Pos, "ENCLOSED BY", "for quotes, write ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.OpenCSVSerde'")
	}
}

func (p parser) storedAs(s *storage) {
	switch {
	case p.Accept("TEXTFILE"):
		s.files = format.Delimited
	case p.Accept("PARQUET", "PARQUETFILE"):
		s.files = format.Parquet
	case p.Accept("INPUTFORMAT"):
		s.files = p.class()
		p.Expect("OUTPUTFORMAT")
		if p.class() != s.files {
			p.unsupported(p.Last.Pos, "writing another format than is read", "")
		}
	default:
		t := p.Take(syntax.Word, "TEXTFILE or PARQUET")
		p.unsupported(t.Pos, "STORED AS "+strings.ToUpper(t.Text), "use TEXTFILE or PARQUET")
	}
}

// settle gives a table its format and its properties.
func (p parser) settle(s storage, pos int, t *catalog.Table) {
	switch {
	case s.rows == format.Parquet && s.files == format.Delimited, s.rows == format.CSV && s.files == format.Parquet:
		p.Fail(pos, "this table's ROW FORMAT and STORED AS contradict each other; leave one out")
	case s.rows == format.Parquet || s.files == format.Parquet:
		t.Format = format.Format{Kind: format.Parquet}
	case s.rows == format.CSV:
		t.Format = format.Format{Kind: format.CSV, Separator: ',', Quote: '"', Null: `\N`}
	default:
		t.Format = format.Format{Kind: format.Delimited, Separator: 1, Null: `\N`}
	}
	separated := false
	for i, property := range append(s.ofSerde, s.ofTable...) {
		name := strings.ToLower(property.name)
		if name == "serialization.format" && !separated && t.Format.Kind == format.Delimited {
			name = "field.delim" // which Hive takes from it, unless that is given too
		} else if name == "field.delim" {
			separated = true
		}
		known, err := honour(t, name, property.value)
		p.Check(property.pos, err)
		switch {
		case i < len(s.ofSerde) && !known:
			p.unsupported(property.pos, "the SerDe property "+property.name, "it could change results, so leave it out")
		case i < len(s.ofSerde):
		case t.Properties == nil:
			t.Properties = map[string]string{property.name: property.value}
		default:
			t.Properties[property.name] = property.value
		}
	}
	p.Check(pos, t.Format.Check())
}

// fixedProperties is to tables what [fixed] is to settings.
var fixedProperties = map[string]string{
	"serialization.encoding": "UTF-8", "serialization.last.column.takes.rest": "false", "serialization.lib": "",
	"serialization.escape.crlf": "true", "skip.footer.line.count": "0", "timestamp.formats": "",
	"textinputformat.record.delimiter": "", "hive.lazysimple.extended_boolean_literal": "false",
	"parquet.column.index.access": "false", "transactional": "false", "immutable": "false",
	"external.table.purge": "false", "table_type": "", "columns": "", "columns.types": "", "path": "",
	"avro.": "", "projection.": "", "storage.location.template": "", "partition.retention.period": "",
	"header": "false", "delimiter": "", "sep": "", "quote": "", "escape": "", "use.null.for.invalid.data": "true",
}

// honour gives a property, whose name is in lower case, its effect on a table.
func honour(t *catalog.Table, name, value string) (known bool, err error) {
	f := &t.Format
	only := func(kind format.Kind) error {
		if f.Kind == kind || f.Kind == format.Parquet { // to which the properties of text mean nothing
			return nil
		}
		return fmt.Errorf("the property %s is not for this ROW FORMAT; DELIMITED takes field.delim and escape.delim, "+
			"and OpenCSVSerde takes separatorChar, quoteChar and escapeChar", name)
	}
	switch name {
	case "field.delim":
		return true, errors.Join(only(format.Delimited), character(&f.Separator, value, true))
	case "escape.delim":
		return true, errors.Join(only(format.Delimited), character(&f.Escape, value, true))
	case "separatorchar":
		return true, errors.Join(only(format.CSV), character(&f.Separator, value, false))
	case "quotechar":
		return true, errors.Join(only(format.CSV), character(&f.Quote, value, false))
	case "escapechar":
		return true, errors.Join(only(format.CSV), character(&f.Escape, value, false))
	case "line.delim":
		if value != "\n" && value != "\r\n" && value != "10" {
			return true, errors.New(`lines that end with anything but '\n' or '\r\n' are not supported`)
		}
	case "serialization.null.format":
		f.Null = value
	case "skip.header.line.count":
		if f.HeaderLines, err = strconv.Atoi(value); err != nil || f.HeaderLines != 0 && f.Kind == format.Parquet {
			return true, fmt.Errorf("%s must be a whole number, and is only for text", name)
		}
	case "multiline":
		f.Multiline, err = truth(name, value)
	case "external":
		external, err := truth(name, value)
		t.External = t.External || external
		return true, err
	case "comment":
		t.Comment = value
	case "serialization.format", "collection.delim", "colelction.delim", "mapkey.delim": // the last three part complex types
	default:
		_, known = fixedProperties[name]
		if !known && (strings.HasPrefix(name, "skip.") || strings.HasPrefix(name, "serialization.")) {
			hint := syntax.Suggest(name, []string{"skip.header.line.count", "serialization.null.format"})
			return false, fmt.Errorf("the property %s is not supported, and could change results%s", name, hint)
		}
		return known, checkFixed(fixedProperties, name, value)
	}
	return true, err
}

func truth(name, value string) (bool, error) {
	if !strings.EqualFold(value, "true") && !strings.EqualFold(value, "false") {
		return false, fmt.Errorf("%s must be true or false", name)
	}
	return strings.EqualFold(value, "true"), nil
}

// character reads one byte. Hive's delimited text also takes its number: '1' is '\001', and '-2' is '\376'.
func character(c *byte, value string, numbers bool) error {
	if n, err := strconv.ParseInt(value, 10, 8); err == nil && numbers {
		value = string([]byte{byte(n)})
	}
	if len(value) != 1 {
		return fmt.Errorf(`%q is not one byte, and longer or empty delimiters are not supported; write a character such as ',' or '\t'`, value)
	}
	*c = value[0]
	return nil
}
