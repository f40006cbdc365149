package hive

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/mapreduce"
	"github.com/sluice/sluice/mapreduce/properties"
	"github.com/sluice/sluice/query/internal/syntax"
)

// variables are those of the user, which begin with hivevar:, and the settings.
type variables map[string]string

// maxSubstituted bounds the bytes that variables add to a script, since each SET can double a value.
const maxSubstituted = 16 << 20

func (v variables) lookup(name string) (value string, ok bool) {
	if name, ok := strings.CutPrefix(name, "env:"); ok {
		return os.LookupEnv(name)
	}
	if value, ok = v["hivevar:"+name]; !ok {
		value, ok = v[strings.TrimPrefix(name, "hiveconf:")]
	}
	return value, ok
}

// substitute returns the statement from the cursor on with each ${name} replaced, except in comments.
func (v variables) substitute(c syntax.Cursor, to int, room *int) syntax.Source {
	var edits []syntax.Edit
	script, from, raw := c.Source, c.Token.Pos, c.At("SET")
	for at := from; !strings.EqualFold(v["hive.variable.substitute"], "false"); {
		before, after, found := strings.Cut(script.Text[at:to], "${")
		if !found {
			break
		}
		start := at + len(before)
		for c.Token.End <= start && c.Token.Kind != syntax.End {
			c.Next()
		}
		length := strings.IndexAny(after, "}$ \n")
		if at = start + len("${"); length <= 0 || after[length] != '}' || c.Token.Pos > start && !raw {
			continue
		}
		name := after[:length]
		value, ok := v.lookup(name)
		if !ok {
			script.Fail(start, "the variable %s has no value; give it one with SET, or with --hivevar or --hiveconf", name)
		}
		if *room -= len(value); *room < 0 {
			script.Fail(start, "variables add more than %d MiB to this script", maxSubstituted>>20)
		}
		at += length + 1
		edits = append(edits, syntax.Edit{From: start, To: at, Text: value})
	}
	return script.Edit(from, to, edits)
}

// fixed are Hive's settings that change results, each with the only value that is true of
// sluice, if one is. A name that ends with a dot stands for all that begin with it.
var fixed = map[string]string{
	"hive.compat":                              "",
	"hive.default.fileformat":                  "TextFile",
	"hive.default.fileformat.managed":          "none",
	"hive.default.nulls.last":                  "false",
	"hive.default.serde":                       lazySimpleSerde,
	"hive.create.as.external.legacy":           "false",
	"hive.datetime.":                           "",
	"hive.exec.compress.output":                "false",
	"hive.exec.default.partition.name":         "__HIVE_DEFAULT_PARTITION__",
	"hive.error.on.empty.partition":            "false",
	"hive.groupby.orderby.position.alias":      "true",
	"hive.groupby.position.alias":              "true",
	"hive.orderby.position.alias":              "true",
	"hive.lazysimple.extended_boolean_literal": "false",
	"hive.local.time.zone":                     "UTC",
	"hive.mapred.supports.subdirectories":      "false",
	"hive.metastore.uris":                      "",
	"hive.metastore.warehouse.dir":             "",
	"hive.parquet.date.proleptic.gregorian":    "true",
	"hive.parquet.timestamp.skip.conversion":   "true",
	"hive.remove.orderby.in.subquery":          "false",
	"hive.support.quoted.identifiers":          "column",
	"hive.test.":                               "",
	"parquet.column.index.access":              "false",
	"serialization.":                           "",
	"spark.sql.ansi.enabled":                   "false",
	"spark.sql.casesensitive":                  "false",
	"spark.sql.session.timezone":               "UTC",
	"spark.sql.sources.partitionoverwritemode": "dynamic",
	"mapred.input.dir.recursive":               "false",
	"mapred.output.compress":                   "false",
}

// checkFixed refuses a value that a table of such settings rules out.
func checkFixed(table map[string]string, name, value string) error {
	name = strings.ToLower(name)
	for key, only := range table {
		switch {
		case name != key && (!strings.HasSuffix(key, ".") || !strings.HasPrefix(name, key)):
		case only == "":
			return fmt.Errorf("%s is not supported, and could change results; leave it out", name)
		case !strings.EqualFold(value, only):
			return fmt.Errorf("%s=%s is not supported, and could change results; it is always %s", name, value, only)
		}
	}
	return nil
}

// apply gives a setting its effect on jobs. Those that only tune Hive have none.
func apply(name, value string, options *mapreduce.Options) error {
	switch name {
	case "hive.execution.engine":
		if !slices.Contains([]string{"mr", "tez", "spark"}, strings.ToLower(value)) {
			return errors.New("hive.execution.engine must be mr, tez or spark, though all three mean sluice's engine")
		}
	case "hive.cli.print.header", "hive.variable.substitute":
		_, err := truth(name, value)
		return err
	case "mapreduce.job.reduces", "mapred.reduce.tasks":
		n, err := strconv.Atoi(value)
		if err != nil {
			return fmt.Errorf("%s must be a whole number, or -1 to have it chosen", name)
		}
		changed := *options
		changed.Reducers = max(n, 0)
		if err := changed.Validate(); err != nil {
			return err
		}
		*options = changed
	case "mapreduce.job.queuename", "mapred.job.queue.name", "tez.queue.name":
		options.Queue = value
	case "mapreduce.job.name", "mapred.job.name", "hive.query.name":
		options.Name = value
	}
	var hadoop properties.Set
	if err := errors.Join(checkFixed(fixed, name, value), hadoop.Define(name+"="+value)); err != nil {
		return err
	}
	_, err := hadoop.Ignored()
	return err
}

// set is SET name=value.
type set struct{ name, value string }

// showVariables is SET without a value, which shows one variable or all.
type showVariables struct{ name string }

func (p parser) set() statement {
	pos := p.Token.Pos
	name, value, assigns := strings.Cut(p.Raw(), "=")
	name, value = strings.TrimSpace(name), strings.TrimSpace(value)
	if strings.ContainsAny(name, " \t\n") || assigns && name == "" {
		p.Fail(pos, "write SET name=value")
	}
	if !assigns {
		return showVariables{name}
	}
	if strings.Contains(value, "\n") && !strings.HasPrefix(name, "hivevar:") {
		p.Fail(pos, "the value of this setting goes on to the next line; is a semicolon missing?")
	}
	if strings.HasPrefix(name, "env:") {
		p.Fail(pos, "variables of the environment cannot be set")
	}
	name = strings.TrimPrefix(name, "hiveconf:")
	p.Check(pos, apply(name, value, new(mapreduce.Options)))
	return set{name, value}
}

func (s set) run(_ context.Context, r *runner) error {
	r.Variables[s.name] = s.value
	return apply(s.name, s.value, &r.Engine.Options)
}

func (s showVariables) run(_ context.Context, r *runner) error {
	names := []string{s.name}
	if s.name == "" || s.name == "-v" {
		names = slices.Sorted(maps.Keys(r.Variables))
	}
	var rows [][]string
	for _, name := range names {
		if value, ok := variables(r.Variables).lookup(name); ok {
			rows = append(rows, []string{name + "=" + value})
		} else {
			rows = append(rows, []string{name + " is undefined"})
		}
	}
	return r.show(rows, "set")
}
