package query_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sluice/sluice/mapreduce"
	"github.com/sluice/sluice/query"
)

// mostRows bounds the product of the sides of a query's joins.
const mostRows = 100_000

// A relation is something to select from, with a bound on its rows.
type relation struct {
	phrase
	columns []value
	rows    int
}

// as gives a relation a new name, by which its columns then go.
func (a *author) as(r relation) relation {
	name := a.name("t")
	named := relation{phrase: same("$1 " + name).fill(r.phrase), rows: r.rows}
	for _, column := range r.columns {
		named.columns = append(named.columns, value{same(name + ".$1").fill(column.phrase), column.kind})
	}
	return named
}

func (a *author) size(rows int) (string, int) {
	size := sizes[pick(a, []int{0, 1, 1, 1, 2, 2, 0, 3})]
	if size.rows > rows {
		size = sizes[0]
	}
	return size.name, max(size.rows, 1)
}

func (a *author) table(rows int) relation {
	name, rows := a.size(rows)
	r := relation{phrase: same(name + "_" + pick(a, storages)), rows: rows}
	for _, column := range baseColumns {
		r.columns = append(r.columns, value{same(column.name), column.kind})
	}
	return a.as(r)
}

func (a *author) source(depth, rows int) relation {
	if len(a.views) > 0 && a.oneIn(2) {
		if view := pick(a, a.views); view.rows <= rows {
			return a.as(view)
		}
	}
	if depth == 0 || !a.oneIn(3) {
		return a.table(rows)
	}
	subquery := a.query(a.kinds(), depth-1, rows)
	subquery.phrase = same("($1)").fill(subquery.phrase)
	return a.as(subquery)
}

func (a *author) kinds() []kind {
	kinds := make([]kind, 1+a.upTo(3))
	for i := range kinds {
		kinds[i] = a.kind()
	}
	return kinds
}

var joinKinds = []string{"JOIN", "LEFT JOIN", "RIGHT OUTER JOIN", "FULL JOIN"}

func (a *author) from(depth, rows int) relation {
	left := a.source(depth, rows)
	if len(left.columns) == len(baseColumns) && a.oneIn(6) { // on the unique column, so that both tables may be large
		right := a.table(rows)
		on := same("$1 = $2 + 1").fill(left.columns[0].phrase, right.columns[0].phrase)
		left = relation{same("$1 "+pick(a, joinKinds)+" $2 ON $3").fill(left.phrase, right.phrase, on), append(left.columns, right.columns...), left.rows + right.rows}
	}
	for joins := pick(a, []int{0, 0, 1, 1, 2, 3}); joins > 0 && rows/left.rows >= sizes[0].rows; joins-- {
		right := a.source(depth, rows/left.rows)
		both := relation{same("$1 CROSS JOIN $2").fill(left.phrase, right.phrase), slices.Concat(left.columns, right.columns), left.rows * right.rows}
		var conditions []phrase
		for range pick(a, []int{1, 1, 1, 2, 0}) {
			key := pick(a, right.columns)
			if strings.ContainsRune("id", key.kind) && a.oneIn(5) {
				key.kind = integer + double - key.kind
			}
			conditions = append(conditions, same("$1 = $2").fill(a.expression(key.kind, left.columns, pick(a, []int{0, 0, 1})), key.phrase))
		}
		if a.oneIn(3) {
			conditions = append(conditions, a.expression(boolean, pick(a, []relation{both, left, right}).columns, 2))
		}
		if len(conditions) > 0 {
			both.phrase = same("$1\n"+pick(a, joinKinds)+" $2 ON $3").fill(left.phrase, right.phrase, list(conditions, " AND "))
		}
		left = both
	}
	return left
}

// selection returns one SELECT, whose columns are c0, c1 and so on.
func (a *author) selection(kinds []kind, depth, rows int) relation {
	from := a.from(depth, rows)
	clauses, scope := []phrase{same("FROM $1").fill(from.phrase)}, from.columns
	if a.oneIn(2) {
		clauses = append(clauses, same("WHERE $1").fill(a.expression(boolean, scope, 1+a.upTo(2))))
	}
	grouped, whole := a.oneIn(3), false
	if grouped {
		scope = nil
		var keys []phrase
		for range a.upTo(3) {
			key := pick(a, from.columns)
			if computed := a.expression(key.kind, from.columns, a.upTo(1)); strings.Contains(computed.hive, ".c") || strings.Contains(computed.hive, ".i") {
				key.phrase = computed // a constant would be taken for a position
			}
			keys, scope = append(keys, key.phrase), append(scope, key)
		}
		if whole = len(keys) == 0; !whole {
			clauses = append(clauses, same("GROUP BY $1").fill(list(keys, ", ")))
		}
		for _, k := range append(a.kinds(), kinds...) {
			scope = append(scope, value{a.apply(aggregateForms, k, from.columns, 1), k})
		}
		if a.oneIn(3) {
			clauses = append(clauses, same("HAVING $1").fill(a.expression(boolean, scope, 2)))
		}
	}
	r := relation{rows: from.rows}
	var items []phrase
	for i, k := range kinds {
		item, name := a.expression(k, scope, a.upTo(2)), fmt.Sprint("c", i)
		if grouped && (k == quotient || whole && i == 0) {
			item = scope[len(scope)-len(kinds)+i].phrase
		}
		items, r.columns = append(items, same("$1 AS "+name).fill(item)), append(r.columns, value{same(name), k})
	}
	verb := "SELECT"
	if !slices.Contains(kinds, quotient) && a.oneIn(5) {
		verb = "SELECT DISTINCT"
	}
	r.phrase = same(verb+" $1\n$2").fill(list(items, ", "), list(clauses, "\n"))
	return r
}

// union returns a selection, or the UNION ALL of several.
func (a *author) union(kinds []kind, depth, rows int) relation {
	r := a.selection(kinds, depth, rows)
	for range pick(a, []int{0, 0, 0, 0, 0, 0, 1, 2}) {
		more := a.selection(kinds, depth, rows)
		r.phrase, r.rows = same("$1\nUNION ALL $2").fill(r.phrase, more.phrase), r.rows+more.rows
	}
	return r
}

// query returns a union, of which only the first rows may be kept.
func (a *author) query(kinds []kind, depth, rows int) relation {
	r := a.union(kinds, depth, rows)
	if a.oneIn(5) {
		r.phrase = same("$1\nORDER BY $2 LIMIT $3").fill(r.phrase, a.order(r.columns), a.limit())
	}
	return r
}

func (a *author) limit() phrase { return same(pick(a, []string{"3", "1", "10", "1500", "0"})) }

// order uses every column, so that only equal rows tie.
func (a *author) order(columns []value) phrase {
	directions := []string{"", " DESC", " ASC", " ASC NULLS LAST", " DESC NULLS FIRST"}
	if a.pig {
		directions = directions[:3]
	}
	var keys []phrase
	for _, column := range rapid.Permutation(columns).Draw(a.t, "order") {
		keys = append(keys, same("$1"+pick(a, directions)).fill(column.phrase))
	}
	return list(keys, ", ")
}

func (a *author) statement() (phrase, comparison) {
	var views []phrase
	for range pick(a, []int{0, 0, 0, 1, 2}) {
		view, name := a.query(a.kinds(), 1, sizes[2].rows), a.name("w")
		views = append(views, same(name+" AS ($1)").fill(view.phrase))
		view.phrase = same(name)
		a.views = append(a.views, view)
	}
	kinds, how := a.kinds(), comparison{ordered: a.oneIn(3)}
	if !how.ordered && a.oneIn(3) {
		kinds, how.rounded = append(kinds, quotient), []int{len(kinds)}
	}
	r := a.union(kinds, 2, mostRows)
	if how.ordered {
		if r.phrase = same("$1\nORDER BY $2").fill(r.phrase, a.order(r.columns)); a.oneIn(2) {
			r.phrase = same("$1 LIMIT $2").fill(r.phrase, a.limit())
		}
	}
	if len(views) > 0 {
		r.phrase = same("WITH $1\n$2").fill(list(views, ",\n"), r.phrase)
	}
	return r.phrase, how
}

// session returns one with random settings, none of which may change an answer.
func (w *world) session(a *author) (*query.Session, string) {
	job := mapreduce.Options{
		Memory: pick(a, []int64{256 << 20, 32 << 20, 16 << 20}), Workers: a.upTo(3), Reducers: pick(a, []int{0, 1, 3, 7}),
		SplitSize: pick(a, []int64{0, 50_000, 9999}), SortBuffer: pick(a, []int64{0, 256 << 10}),
	}
	settings := fmt.Sprintf("with memory %d, %d workers, %d reducers, splits of %d and a sort buffer of %d", job.Memory, job.Workers, job.Reducers, job.SplitSize, job.SortBuffer)
	return open(a.t, query.Options{Warehouse: w.path("warehouse"), Job: job}), settings
}

// expect returns DuckDB's answer. It refuses a few valid queries, which rapid then replaces, within reason.
func (w *world) expect(t *rapid.T, question phrase) [][]string {
	want, err := w.duck.ask(question.duck)
	if err != nil {
		w.t.Logf("DuckDB refused a query: %.200v", err)
		t.Skip(err)
	}
	return want
}

// TestRandomQueries takes RAPID_CHECKS queries of each sort, or 100.
func TestRandomQueries(t *testing.T) {
	w := newWorld(t)
	t.Run("SQL agrees with DuckDB", rapid.MakeCheck(func(t *rapid.T) {
		a := &author{t: t}
		question, how := a.statement()
		session, settings := w.session(a)
		want := w.expect(t, question)
		if difference := how.difference(ask(t, session, query.HiveQL, question.hive), want); difference != "" {
			t.Fatalf("%s\n%s\n\n%s", difference, settings, question.hive)
		}
	}))
	t.Run("Pig agrees with SQL and DuckDB", rapid.MakeCheck(func(t *rapid.T) {
		a := &author{t: t, pig: true}
		question, how := a.pipeline(w.dir)
		session, settings := w.session(a)
		want := w.expect(t, question)
		for language, text := range []string{query.HiveQL: question.hive, query.PigLatin: question.pig} {
			if difference := how.difference(ask(t, session, query.Language(language), text), want); difference != "" {
				t.Fatalf("%s\n%s\n\n%s", difference, settings, text)
			}
		}
	}))
}
