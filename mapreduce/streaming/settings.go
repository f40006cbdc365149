package streaming

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/mapreduce/properties"
	"github.com/sluice/sluice/mapreduce/streaming/internal/keyfield"
)

// settings are what classes and properties say about records and programs.
type settings struct {
	InputIsPairs  bool // KeyValueTextInputFormat
	PairSeparator []byte
	IgnoreKey     bool // the mapper sees only the input's values

	// The separators that programs read, that they write, and of the job's output.
	MapInput, ReduceInput   []byte
	MapOutput, ReduceOutput keyFields
	Output                  []byte

	PartitionByFields bool
	Partition, Order  keyfield.Spec

	ReporterPrefix []byte
	CheckStatus    bool // a program that does not exit with 0 has failed
	Timeout        time.Duration
}

// A settingsReader takes properties, and keeps the first error.
type settingsReader struct {
	set *properties.Set
	err error
}

func readSettings(config Config, set *properties.Set) (settings, error) {
	r := &settingsReader{set: set}
	s := settings{
		MapInput:       r.separator("stream.map.input.field.separator"),
		ReduceInput:    r.separator("stream.reduce.input.field.separator"),
		MapOutput:      r.keyFields("map"),
		ReduceOutput:   r.keyFields("reduce"),
		Output:         r.separator("mapreduce.output.textoutputformat.separator"),
		ReporterPrefix: []byte(r.text("stream.stderr.reporter.prefix", reporterPrefix)),
		CheckStatus:    r.bool("stream.non.zero.exit.is.failure", true),
		Timeout:        r.timeout(),
	}
	r.class("-outputformat", config.OutputFormat, "TextOutputFormat")
	if s.InputIsPairs = r.class("-inputformat", config.InputFormat, "TextInputFormat", "KeyValueTextInputFormat"); s.InputIsPairs {
		separator := r.fieldSeparator("mapreduce.input.keyvaluelinerecordreader.key.value.separator")
		s.PairSeparator = separator[:1] // Hadoop heeds no more
	}
	s.IgnoreKey = r.bool("stream.map.input.ignoreKey", !s.InputIsPairs)

	partitioner := cmp.Or(config.Partitioner, r.text("mapred.partitioner.class", ""))
	if s.PartitionByFields = r.class("-partitioner", partitioner, "HashPartitioner", "KeyFieldBasedPartitioner"); s.PartitionByFields {
		if n := r.count("num.key.fields.for.partition", 0); n > 0 {
			s.Partition = r.spec(properties.Property{Value: fmt.Sprintf("-k1,%d", n)})
		} else {
			options, _ := set.Take("mapreduce.partition.keypartitioner.options")
			s.Partition = r.spec(options)
		}
	}
	if comparator, _ := set.Take("mapreduce.job.output.key.comparator.class"); r.class(comparator.Name, comparator.Value, "Text$Comparator", "KeyFieldBasedComparator") {
		options, _ := set.Take("mapreduce.partition.keycomparator.options")
		s.Order = r.spec(options)
	}
	for _, name := range []string{"mapreduce.map.env", "mapreduce.reduce.env", "mapred.child.env", "stream.addenvironment"} {
		if p, ok := set.Take(name); ok {
			r.check(p.Invalid(errors.New("write -cmdenv NAME=VALUE instead")))
		}
	}
	set.TakeForeign()
	return s, r.err
}

func (r *settingsReader) check(err error) { r.err = cmp.Or(r.err, err) }

func (r *settingsReader) text(name, usual string) string {
	if p, ok := r.set.Take(name); ok {
		return p.Value
	}
	return usual
}

func (r *settingsReader) bool(name string, usual bool) bool {
	p, ok := r.set.Take(name)
	if !ok {
		return usual
	}
	value, err := p.Bool()
	r.check(err)
	return value
}

func (r *settingsReader) count(name string, usual int) int {
	p, ok := r.set.Take(name)
	if !ok {
		return usual
	}
	n, err := p.Int(1)
	r.check(err)
	return int(min(n, math.MaxInt32/4))
}

func (r *settingsReader) timeout() time.Duration {
	p, ok := r.set.Take("mapreduce.task.timeout")
	if !ok {
		return 10 * time.Minute
	}
	millis, err := p.Int(0)
	r.check(err)
	return time.Duration(min(millis, math.MaxInt64/int64(time.Millisecond))) * time.Millisecond
}

// separator takes \t for a tab. Hadoop would look for a backslash and a t, which
// nobody means.
func (r *settingsReader) separator(name string) []byte {
	text := r.text(name, "\t")
	if strings.ContainsAny(text, "\r\n") {
		r.check(fmt.Errorf("property %s: a separator cannot hold a line end", name))
	}
	return []byte(strings.ReplaceAll(text, `\t`, "\t"))
}

// fieldSeparator is a separator that is searched for.
func (r *settingsReader) fieldSeparator(name string) []byte {
	separator := r.separator(name)
	if len(separator) == 0 {
		r.check(fmt.Errorf("property %s is empty; write the characters between fields", name))
		return []byte{'\t'}
	}
	return separator
}

func (r *settingsReader) keyFields(side string) keyFields {
	return keyFields{r.fieldSeparator("stream." + side + ".output.field.separator"), r.count("stream.num."+side+".output.key.fields", 1)}
}

func (r *settingsReader) spec(options properties.Property) keyfield.Spec {
	spec, err := keyfield.Parse(options.Value, string(r.fieldSeparator("mapreduce.map.output.key.field.separator")))
	if err != nil {
		r.check(options.Invalid(err))
	}
	return spec
}

// class checks that a class is one of those known, and reports whether it is
// another than the first, which is the default.
func (r *settingsReader) class(what, class string, known ...string) bool {
	if class = strings.TrimSpace(class); class == "" {
		return false
	}
	i := slices.Index(known, hadoopClass(class))
	if i < 0 {
		r.check(fmt.Errorf("%s %s is not supported, since sluice runs no Java; it has %s", what, class, strings.Join(known, " and ")))
	}
	return i > 0
}

// hadoopClass drops the package from the name of one of Hadoop's classes.
func hadoopClass(name string) string {
	if strings.HasPrefix(name, "org.apache.hadoop.") {
		return name[strings.LastIndex(name, ".")+1:]
	}
	return name
}
