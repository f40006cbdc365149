package hive

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/query/internal/catalog"
	"github.com/sluice/sluice/query/internal/format"
	"github.com/sluice/sluice/query/internal/plan"
)

// The statements that only tell of the catalog.
type (
	use            struct{}
	showDatabases  struct{}
	showFunctions  struct{}
	showTables     struct{ pattern string }
	showPartitions struct{ table name }
	showColumns    struct{ table name }
	describe       struct {
		formatted bool
		table     name
	}
)

func (r *runner) showList(title string, values []string) error {
	return r.show(slices.Collect(slices.Chunk(values, 1)), title)
}

func (use) run(context.Context, *runner) error { return nil }

func (showDatabases) run(_ context.Context, r *runner) error {
	return r.showList("database_name", []string{"default"})
}

func (showFunctions) run(_ context.Context, r *runner) error {
	return r.showList("function", functions())
}

func (s showTables) run(ctx context.Context, r *runner) error {
	names, err := r.Catalog.List(ctx)
	if err != nil {
		return err
	}
	// Hive's patterns have * and |, and from its version 4 also %.
	patterns := strings.Split(strings.NewReplacer(".*", "*", "%", "*").Replace(strings.ToLower(s.pattern)), "|")
	return r.showList("tab_name", slices.DeleteFunc(names, func(name string) bool {
		return !slices.ContainsFunc(patterns, func(pattern string) bool {
			matches, _ := path.Match(strings.TrimSpace(pattern), name) // a malformed one matches nothing
			return matches
		})
	}))
}

func (s showPartitions) run(ctx context.Context, r *runner) error {
	names, err := r.Catalog.Partitions(ctx, s.table.text)
	r.checkTable(ctx, s.table, err)
	return r.showList("partition", names)
}

func (s showColumns) run(ctx context.Context, r *runner) error {
	return r.showList("field", plan.Names(r.table(ctx, s.table).Fields))
}

func (s describe) run(ctx context.Context, r *runner) error {
	t := r.table(ctx, s.table)
	var rows [][]string
	for i, field := range t.Fields {
		row := []string{field.Name, field.Type.String(), ""}
		if i < len(t.Comments) {
			row[2] = t.Comments[i]
		}
		rows = append(rows, row)
	}
	add := func(name, value string) { rows = append(rows, []string{name, value, ""}) }
	section := func(title string) {
		add("", "")
		add("# "+title, "")
	}
	if keys := rows[len(rows)-t.PartitionFields:]; len(keys) > 0 {
		section("Partition Information")
		rows = append(rows, keys...)
	}
	if s.formatted {
		section("Detailed Table Information")
		details(t, add)
		section("Storage Information")
		formatDetails(t.Format, add)
	}
	if s.formatted && len(t.Properties) > 0 {
		section("Table Parameters")
		for _, name := range slices.Sorted(maps.Keys(t.Properties)) {
			add(name, t.Properties[name])
		}
	}
	return r.show(rows, "col_name", "data_type", "comment")
}

func details(t *catalog.Table, add func(name, value string)) {
	add("Database:", "default")
	add("CreateTime:", t.Created.UTC().Format(time.DateTime+" MST"))
	add("Location:", t.Directory)
	if t.OwnsData {
		add("Table Type:", "MANAGED_TABLE")
		add("DROP TABLE:", "deletes the files")
	} else {
		add("Table Type:", "EXTERNAL_TABLE")
		add("DROP TABLE:", "keeps the files")
	}
	if t.Comment != "" {
		add("Comment:", t.Comment)
	}
}

func formatDetails(f format.Format, add func(name, value string)) {
	if add("Format:", string(f.Kind)); f.Kind == format.Parquet {
		return
	}
	add("Separator:", spelled(f.Separator))
	if f.Quote != 0 {
		add("Quote:", spelled(f.Quote))
	}
	if f.Escape != 0 {
		add("Escape:", spelled(f.Escape))
	}
	add("NULL:", f.Null)
	add("Header Lines:", strconv.Itoa(f.HeaderLines))
}

// spelled returns a byte as it is typed in a string.
func spelled(c byte) string {
	switch {
	case c == '\t':
		return `\t`
	case c <= ' ' || c > '~':
		return fmt.Sprintf(`\%03o`, c)
	}
	return string(rune(c))
}
