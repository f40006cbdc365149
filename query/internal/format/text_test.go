package format

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/column/columntest"
)

func header(f Format, lines int) Format { return with(f, func(f *Format) { f.HeaderLines = lines }) }
func escaped(f Format) Format           { return with(f, func(f *Format) { f.Escape = '\\' }) }
func emptyNull(f Format) Format         { return with(f, func(f *Format) { f.Null = "" }) }

func TestWhatTextMeans(t *testing.T) {
	for _, tt := range []struct {
		name       string
		format     Format
		text, want string
	}{
		{"a short line gives NULLs, and a long one loses fields", pipes, "a\nb|2|x|y\n", "a;∅/b;2"},
		{"empty is a string but no number", pipes, "|\n\\N|\\N", ";∅/∅;∅"},
		{"empty may be NULL", emptyNull(pipes), "|1\n\\N|2", `∅;1/\N;2`},
		{"a mark, Windows line ends and blank lines change nothing", pipes, "\ufeffa|1\r\n\r\n  \r\nb|2\rc|3\r\n\r\n", "a;1/b;2/c;3"},
		{"quotes mean nothing outside CSV", pipes, `"a|1`, `"a;1`},
		{"a line feed as the separator keeps lines whole", with(pipes, func(f *Format) { f.Separator = '\n' }), "a|1\n\t\n", "a|1;∅/\t;∅"},
		{"zero may separate", with(pipes, func(f *Format) { f.Separator = 0 }), "a\x001", "a;1"},
		{"escapes are Hive's", escaped(pipes), `a\|\\\n\x|1` + "\n\\N|2\n\\\\N|3\nb\\", "a|\\\nx;1/∅;2/\\N;3/b\\;∅"},
		{"a header may hold blank lines", header(pipes, 3), "\ufefftitle\r\n\r\nname|n\r\na|1", "a;1"},
		{"a header is not only blank lines", header(pipes, 1), "\n\nname|n\na|1\nb|2", "a;1/b;2"},
		{"a file may end in its header", header(pipes, 2), "name|n\n", ""},
		{"quotes hide separators and are doubled", commas, `"a,""b""","1"` + "\n" + ` "c" , 2`, `a,"b";1/c;2`},
		{"what is quoted is not NULL", emptyNull(commas), "\"\",\"\"\n,\n\"\"", ";∅/∅;∅/;∅"},
		{"quotes hide line ends", commas, "\"a\r\n\r\nb,2\",1\r\nc,3", "a\n\nb,2;1/c;3"},
		{"a quote inside a field is itself", commas, "12\" single,1\n\"Weird Al\" Yankovic,2", `12" single;1/"Weird Al" Yankovic;2`},
		{"an escape in CSV is itself before ordinary text", escaped(commas), `"C:\new \"x\" \\",1`, `C:\new "x" \;1`},
		{"an open quote is refused", commas, "a,1\n\"b,2\nc,3\n", `!a quote is not closed in the row "\"b,2"`},
		{"a stray quote does not swallow rows", commas, "\"a,1\n\"b\",2\n", "!text follows a closing quote"},
		{"Parquet is not text", pipes, parquetStart + "\x04\n", "!STORED AS PARQUET"},
		{"nor is UTF-16", header(pipes, 1), "\xff\xfea\x00\n\x00", "!iconv"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			table := tableOf(tt.format, fieldsOf(texts, integers), save(t.TempDir(), "file", tt.text))
			for _, split := range []int64{0, 3} {
				rows, bad, err := scannedWhole(table, split)
				maps.DeleteFunc(bad, func(counter string, _ int64) bool { return strings.HasPrefix(counter, Undivided) })
				if differs(rows, err, tt.want) != "" || len(bad) > 0 {
					t.Fatalf("in splits of %d: %s; bad fields: %v", split, differs(rows, err, tt.want), bad)
				}
			}
		})
	}
}

var drawFormat = rapid.Custom(func(t *rapid.T) Format {
	return Format{
		Kind:      rapid.SampledFrom([]Kind{Delimited, CSV}).Draw(t, "kind"),
		Separator: rapid.SampledFrom([]byte(",|\t -.x\x00\x01\xfe")).Draw(t, "separator"),
		Quote:     '"', Escape: rapid.SampledFrom([]byte("\\\x00\"")).Draw(t, "escape"),
		Null:        rapid.SampledFrom([]string{`\N`, "", "null", "n", "7"}).Draw(t, "null"),
		HeaderLines: rapid.IntRange(0, 3).Draw(t, "header"),
	}
})

func TestWrittenTextReadsBackAtAnySplitSize(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		format, fields := drawFormat.Draw(t, "format"), drawFields(t)
		var rows []*column.Batch
		var want []string
		for range rapid.IntRange(0, 30).Draw(t, "rows") {
			row := drawRow(t, fields)
			if _, err := written(format, fields, row); err != nil {
				if !strings.Contains(err.Error(), "cannot write") {
					t.Fatal(err)
				}
				continue
			}
			for _, v := range row.Columns {
				if format.Kind == Delimited && format.Null == "" && v.Type.InBytes() && len(v.Bytes[0]) == 0 {
					v.SetNull(0)
				}
			}
			rows, want = append(rows, row), append(want, columntest.Lines(row)...)
		}
		text := must(written(format, fields, rows...))
		text = strings.ReplaceAll(text, "\n", rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "line end"))
		split := rapid.Int64Range(int64(len(text)/20+1), int64(len(text)+1)).Draw(t, "split")
		if got, bad, err := scannedWhole(tableOf(format, fields, save(dir, "file", text)), split); err != nil || len(bad) > 0 || !slices.Equal(got, want) {
			t.Fatalf("%q gives %q, %v and the bad fields %v; want %q", text, got, err, bad, want)
		}
	})
}

func TestAValueThatWouldNotReadBackIsRefused(t *testing.T) {
	for _, tt := range []struct {
		format      Format
		value, want string
	}{
		{pipes, "a|b", "holds the separator '|'; choose another separator"},
		{pipes, "a\nb", "holds a line end"},
		{pipes, `\N`, "would be read as NULL"},
		{commas, "a\rb", "holds a carriage return"},
		{commas, strings.Repeat("\n", MaxWholeCSV), "'multiLine'='true'"},
		{with(pipes, func(f *Format) { f.Separator = '\n' }), "", "no blank ones"},
		{with(pipes, func(f *Format) { f.Escape = '|' }), "", "the separator is also"},
	} {
		row := &column.Batch{Rows: 1, Columns: []*column.Vector{{Type: texts, Bytes: [][]byte{[]byte(tt.value)}}}}
		if _, err := written(tt.format, fieldsOf(texts), row); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("writing %.20q: got %v, want %q", tt.value, err, tt.want)
		}
	}
}

func TestLongFilesOfQuotedLines(t *testing.T) {
	var text, packed bytes.Buffer
	var want []string
	for i := range 3000 {
		value := strings.Repeat("line,\n", i%50+i/2999*50_000)
		fmt.Fprintf(&text, "\"%s\",%d\n", value, i)
		want = append(want, fmt.Sprint(value, ";", i))
	}
	w := gzip.NewWriter(&packed)
	if must(w.Write(text.Bytes())); w.Close() != nil {
		t.Fatal("cannot compress")
	}
	dir := t.TempDir()
	for _, path := range []string{save(dir, "plain", text.String()), save(dir, "packed.gz", packed.String())} {
		if got, _, err := scannedWhole(tableOf(header(commas, 1), fieldsOf(texts, integers), path), 10_000); err != nil || !slices.Equal(got, want[1:]) {
			t.Errorf("%s gives %d rows and %v", path, len(got), err)
		}
	}
}

func TestAQuotedLineEndIsRefusedWhereTasksShareAFile(t *testing.T) {
	l := lines{format: commas}
	l.add([]byte("a,1\n\"b\nc\",2"))
	if _, err := l.divide(); err == nil || !strings.Contains(err.Error(), "'multiLine'='true'") {
		t.Fatalf("got %v", err)
	}
}

func TestParser(t *testing.T) {
	for blankRows, want := range map[bool]string{false: "a;1/b;∅", true: "a;1/∅;∅/b;∅"} {
		p := NewParser(with(emptyNull(pipes), func(f *Format) { f.BlankRows = blankRows }), fieldsOf(texts, integers))
		if rows, bad := p.Parse([]byte("a|1\r\n\nb|x\n")); bad != 1 || differs(columntest.Lines(rows), nil, want) != "" {
			t.Errorf("%d bad fields; %s", bad, differs(columntest.Lines(rows), nil, want))
		}
		if rows, _ := p.Parse(nil); rows.Rows != 0 {
			t.Errorf("no text has %d rows", rows.Rows)
		}
	}
}

// FuzzText holds the three ways of finding fields against each other and against
// [bytes.Split], and lets quotes, escapes and every type's parser loose on the text.
func FuzzText(f *testing.F) {
	f.Add([]byte("1|2.50|2013-01-31|\\N\n\n\"a|\"\"b\"|\\|\n"), byte('|'))
	f.Add(bytes.Repeat([]byte{0, '\n'}, 5000), byte(0))
	f.Add(bytes.Repeat([]byte("xxy\xf8\x8a"), 100), byte('x'))
	types := []column.Type{
		texts, integers, column.DecimalOf(9, 2), column.DecimalOf(38, 10), column.Of(column.Double),
		column.Of(column.Bool), column.Of(column.Date), column.Of(column.Timestamp),
	}
	f.Fuzz(func(t *testing.T, text []byte, separator byte) {
		plain := lines{format: Format{Kind: Delimited, Separator: separator, BlankRows: true}}
		plain.add(text)
		must(plain.divide())
		padded := append(slices.Clone(plain.text), bytes.Repeat([]byte{'\n'}, block)...)
		marks, firsts := markWords(slices.Clone(plain.marks[:1]), []uint32{0}, padded, 0, separator)
		if !slices.Equal(marks[:len(plain.marks)], plain.marks) || !slices.Equal(firsts[:len(plain.firsts)], plain.firsts) {
			t.Fatalf("words give %v and %v, vectors %v and %v", marks, firsts, plain.marks, plain.firsts)
		}
		slow := lines{format: plain.format, text: plain.text, marks: marks[:1], firsts: firsts[:1]}
		if must(slow.rewrite()); !slices.Equal(slow.marks, plain.marks) || !slices.Equal(slow.firsts, plain.firsts) {
			t.Fatalf("rewriting gives %v and %v, vectors %v and %v", slow.marks, slow.firsts, plain.marks, plain.firsts)
		}
		second := column.Vector{Type: texts}
		plain.load(&second, 1, plain.rows)
		for row, line := range bytes.Split(text, []byte{'\n'}) {
			if want := append(bytes.Split(line, []byte{separator}), nil, nil)[1]; !bytes.Equal(second.Bytes[row], want) {
				t.Fatalf("the second field of %q is %q", line, second.Bytes[row])
			}
		}
		for _, format := range []Format{pipes, escaped(pipes), commas, escaped(commas)} {
			if format.Separator = separator; format.Check() != nil {
				continue
			}
			l := lines{format: format, multiline: true}
			l.add(text)
			_, _ = l.divide() // the rows before a fault are sound
			for _, of := range types {
				for field := range 3 {
					l.load(&column.Vector{Type: of}, field, l.rows)
				}
			}
		}
	})
}
