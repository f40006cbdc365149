package pig

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/query/internal/engine"
	"github.com/sluice/sluice/query/internal/format"
	"github.com/sluice/sluice/query/internal/plan"
	"github.com/sluice/sluice/query/internal/syntax"
	"github.com/sluice/sluice/scheduler/staging"
)

var (
	pigStorage = format.Format{Kind: format.Delimited, Separator: '\t'}
	wholeLines = format.Format{Kind: format.Delimited, Separator: '\n'}
)

func (s *script) load(alias string) relation {
	paths := splitPaths(s.path())
	f, fields := s.layout(s.using(inputHeader))
	table := format.Table{Name: alias, Format: f, Fields: columnFields(fields), Partitions: []format.Partition{{Paths: paths}}}
	return over(plan.NewScan(table), fields)
}

func (s *script) path() string {
	t := s.Take(syntax.String, "a path in quotes")
	if t.Text == "" {
		s.Fail(t.Pos, "the path is empty")
	}
	return t.Text
}

// splitPaths cuts a list at the commas that are not within a glob's braces.
func splitPaths(list string) []string {
	depth := 0
	return strings.Split(strings.Map(func(r rune) rune {
		switch {
		case r == '{':
			depth++
		case r == '}':
			depth--
		case r == ',' && depth == 0:
			return 0
		}
		return r
	}, list), "\x00")
}

// layout reads the AS clause of LOAD or STREAM, if there is one, and returns how to read the rows.
func (s *script) layout(f format.Format) (format.Format, []field) {
	if !s.Accept("AS") {
		if f.Kind != format.Delimited {
			s.Expected("AS and a schema, which this format needs")
		}
		return wholeLines, []field{{name: "line", kind: line, separator: string([]byte{f.Separator})}}
	}
	start, fields := s.Token.Pos, s.schema()
	if f == wholeLines && len(fields) > 1 {
		s.Fail(start, "TextLoader gives one field, the line; use PigStorage to split it")
	}
	for i := range fields {
		if fields[i].kind == undeclared {
			fields[i].kind = bytearray
		}
	}
	return f, fields
}

// The options that give CSV a header. Each means nothing in the other direction.
const inputHeader, outputHeader = "SKIP_INPUT_HEADER", "WRITE_OUTPUT_HEADER"

// using reads the clause that names a format, if there is one.
func (s *script) using(header string) format.Format {
	if !s.Accept("USING") {
		return pigStorage
	}
	s.blame = s.Token.Pos
	d := s.functionSpec()
	f, options := pigStorage, d.args
	separated := func() {
		if len(options) > 0 {
			f.Separator, options = s.separator(options[0]), options[1:]
		}
	}
	switch strings.ToLower(d.function[strings.LastIndexByte(d.function, '.')+1:]) {
	case "pigstorage", "pigstreaming":
		separated()
	case "textloader":
		f = wholeLines
	case "csvexcelstorage", "csvloader":
		f = format.Format{Kind: format.CSV, Separator: ',', Quote: '"'}
		separated()
	case "parquetloader", "parquetstorer":
		f = format.Format{Kind: format.Parquet}
	default:
		s.failf("%s is not supported; there are PigStorage, TextLoader, CSVExcelStorage, ParquetLoader and ParquetStorer", d.function)
	}
	for _, option := range options {
		switch {
		case f.Kind == format.CSV && option == header:
			f.HeaderLines = 1
		case f.Kind == format.CSV && option == "YES_MULTILINE":
			f.Multiline = true
		case !slices.Contains(usualOptions, option):
			s.failf("the option %q of %s is not supported", option, d.function)
		}
	}
	s.Check(s.blame, f.Check())
	return f
}

// usualOptions ask for what is done anyway, or are for the other direction.
var usualOptions = []string{"", "-noschema", "NO_MULTILINE", "UNIX", "NOCHANGE", "READ_INPUT_HEADER", "SKIP_OUTPUT_HEADER", inputHeader, outputHeader}

// separator also takes the escapes that PigStorage itself resolves, as in '\\t' and '\\u0001'.
func (s *script) separator(given string) byte {
	if r, _, rest, err := strconv.UnquoteChar(given, 0); err == nil && rest == "" && r < 0x80 {
		given = string(r)
	}
	if len(given) != 1 {
		s.failf("the separator %q is not supported; it must be one ASCII character", given)
	}
	return given[0]
}

// printable returns a relation whose columns print as Pig's do.
func (s *script) printable(r relation) relation {
	s.enter(r)
	columns := slices.Clone(r.columns)
	for i, v := range columns {
		if len(innerSeparators(v.fields)) > 0 {
			columns[i] = s.cast(v, field{kind: chararray})
		}
	}
	return s.checked(s.made(relation{s.scope.node, columns}))
}

// written returns the node and the format with which to write a relation.
func (s *script) written(r relation, f format.Format) (plan.Node, format.Format) {
	r = s.printable(r)
	f.BlankRows = f.Kind == format.Delimited
	lines := wholeLines
	lines.BlankRows = true
	switch {
	case r.schemaless() && f.Kind != format.Delimited:
		s.failf("this format needs a schema; name the fields with FOREACH")
	case r.schemaless():
		whole := r.columns[0]
		whole.expr = s.separatedBy(whole, string([]byte{f.Separator}))
		return s.made(relation{r.node, []value{whole}}).node, lines
	case len(r.columns) == 1 && f.Kind == format.Delimited:
		return r.node, lines // which may then hold the separator
	}
	return r.node, f
}

func (s *script) store() {
	_, r := s.input()
	s.Expect("INTO")
	dir := s.path()
	if extension := path.Ext(strings.TrimRight(dir, "/")); slices.Contains([]string{".gz", ".bz", ".bz2"}, extension) {
		s.Fail(s.Last.Pos, "compressing what is stored is not supported; leave out %s, or use ParquetStorer", extension)
	}
	s.outputs = append(s.outputs, s.Last)
	node, f := s.written(r, s.using(outputHeader))
	s.act(func(ctx context.Context, e *engine.Engine) error {
		if _, err := e.Write(ctx, node, f, dir, 0); err != nil {
			return fmt.Errorf("STORE INTO '%s': %w", dir, err)
		}
		return nil
	})
}

// checkOutputs refuses a STORE that would fail only after those before it had run.
func (s *script) checkOutputs(ctx context.Context, e *engine.Engine) (err error) {
	defer syntax.Catch(&err)
	taken := map[string]bool{}
	for _, dir := range s.outputs {
		target, err := e.Resolver.Reach(ctx, dir.Text)
		s.Check(dir.Pos, err)
		if s.Check(dir.Pos, staging.Check(ctx, target)); taken[target.Clean().URI()] {
			s.Fail(dir.Pos, "an earlier STORE makes this directory; choose another, or STORE a UNION")
		}
		taken[target.Clean().URI()] = true
	}
	return nil
}

func (s *script) dump() {
	_, r := s.input()
	r = s.printable(r)
	s.act(func(ctx context.Context, e *engine.Engine) error {
		if r.schemaless() {
			splitting := *e
			splitting.Listener = splitter{e.Listener, []byte(r.columns[0].separator)}
			e = &splitting
		}
		return e.Show(ctx, r.node, nil)
	})
}
