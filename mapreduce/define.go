package mapreduce

import (
	"bytes"
	"context"
	"encoding"
	"encoding/gob"
	"fmt"
	"reflect"
	"sync"
)

// builders makes each defined job from its encoded arguments, by name.
var builders sync.Map

type builder struct {
	build func(arguments []byte) (*Job, error)
	nests bool // the arguments hold interfaces, and so values of any depth
}

// mayOverflow reports whether decoding the arguments could overflow the stack, which
// would end a daemon. Each level of nesting takes two bytes at least.
func (b builder) mayOverflow(arguments []byte) bool { return b.nests && len(arguments) > 256<<10 }

// unfitForDaemons reports whether a defined job needs processes of its own on a cluster.
func (j *Job) unfitForDaemons() bool { return j.RunsCommands || j.definition.mayOverflow }

// A definition is how another process of this program makes the same job.
type definition struct {
	name        string
	arguments   []byte
	mayOverflow bool
	err         error
}

// Define lets a job run on a cluster. Functions cannot be sent there, so the
// program is, and it must be able to make the job again from a name and some
// arguments. Call Define when declaring a package's variable, and call the
// function that it returns in place of build:
//
//	var wordCount = mapreduce.Define("wordcount", func(p Paths) *mapreduce.Job { … })
//
//	func main() {
//		mapreduce.Init()
//		summary, err := wordCount(Paths{In: "books", Out: "counts"}).Run(ctx, options)
//	}
//
// build runs in each of the job's processes, where main has not. So the job must
// follow from the arguments alone, not from flags or variables that main has set.
// They travel as [encoding/gob] does, also for a job that stays in this process.
// Define panics if the name is taken, or if a field of A would be left behind.
func Define[A any](name string, build func(arguments A) *Job) func(arguments A) *Job {
	types := map[reflect.Type]bool{}
	if field := unsendable(reflect.TypeFor[A](), types); field != "" {
		panic(fmt.Sprintf("mapreduce: the arguments of job %q have the field %s, which cannot be sent; export it, and make it data", name, field))
	}
	// The wrapper lets A be any type, and empty.
	type parcel struct{ Arguments *A }
	maker := builder{build: func(encoded []byte) (*Job, error) {
		p := parcel{new(A)}
		if len(encoded) > 0 {
			if err := gob.NewDecoder(bytes.NewReader(encoded)).Decode(&p); err != nil {
				return nil, err
			}
		}
		return build(*p.Arguments), nil
	}}
	for t := range types {
		maker.nests = maker.nests || t.Kind() == reflect.Interface
	}
	if _, taken := builders.LoadOrStore(name, maker); taken {
		panic(fmt.Sprintf("mapreduce: two jobs are defined as %q", name))
	}
	return func(arguments A) *Job {
		var encoded bytes.Buffer
		var job *Job
		var err error
		if reflect.TypeFor[A]().Size() > 0 {
			err = gob.NewEncoder(&encoded).Encode(parcel{&arguments})
		}
		if err == nil {
			job, err = maker.build(encoded.Bytes())
		}
		if err != nil {
			return &Job{definition: &definition{err: fmt.Errorf("the arguments of job %s cannot be sent: %w", name, err)}}
		}
		job.definition = &definition{name: name, arguments: encoded.Bytes(), mayOverflow: maker.mayOverflow(encoded.Bytes())}
		return job
	}
}

// DefineCollect is [Define] for a job that ends as [Collect] does.
func DefineCollect[A, K, V any](name string, build func(arguments A) Dataset[K, V]) func(context.Context, A, Options) ([]Record[K, V], Summary, error) {
	job := Define(name, func(arguments A) *Job { return collectJob(build(arguments)) })
	return func(ctx context.Context, arguments A, options Options) ([]Record[K, V], Summary, error) {
		return runCollect[K, V](ctx, job(arguments), options)
	}
}

// unsendable names a field within t that gob would drop without a word.
func unsendable(t reflect.Type, seen map[reflect.Type]bool) string {
	encodesItself := reflect.PointerTo(t).Implements(reflect.TypeFor[gob.GobEncoder]()) ||
		reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.BinaryMarshaler]())
	if seen[t] || encodesItself {
		return ""
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array:
		return unsendable(t.Elem(), seen)
	case reflect.Map:
		if field := unsendable(t.Key(), seen); field != "" {
			return field
		}
		return unsendable(t.Elem(), seen)
	case reflect.Struct:
		for field := range t.Fields() {
			if kind := field.Type.Kind(); !field.IsExported() || kind == reflect.Func || kind == reflect.Chan {
				return field.Name
			}
			if inner := unsendable(field.Type, seen); inner != "" {
				return field.Name + "." + inner
			}
		}
	}
	return ""
}
