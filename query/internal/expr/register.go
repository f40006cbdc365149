package expr

import (
	"fmt"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/sluice/sluice/query/internal/column"
)

// registered has a binder for the name of each of the program's own functions.
var registered sync.Map

func lookUp(name string) binder {
	if f := builtin[name]; f != nil {
		return f
	}
	found, _ := registered.Load(name)
	f, _ := found.(binder)
	return f
}

func registeredNames() (names []string) {
	for name := range registered.Range {
		names = append(names, name.(string))
	}
	return names
}

func isIdentifier(name string) bool {
	return name != "" && name[0] > '9' && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz_0123456789") == ""
}

// UsesRegistered reports whether e calls a function that was given to [Register].
func (e *Expr) UsesRegistered() bool {
	return e.contains(func(part *Expr) bool { return part.Op != OpRef && part.Op != OpLiteral && builtin[part.Op] == nil })
}

// Register makes a Go function known by a name, in any case. Its parameters and its result are
// int64, float64, bool, string or time.Time, or pointers to them, and an error may follow the
// result. A nil pointer is NULL; NULL for any other parameter gives NULL without a call.
func Register(name string, fn any) error {
	name = strings.ToLower(name)
	f := reflect.ValueOf(fn)
	signature, ok := signatureOf(f)
	switch {
	case !isIdentifier(name):
		return fmt.Errorf("register %q: a name has letters, digits and underscores, and starts with no digit", name)
	case !ok:
		return fmt.Errorf("register %s: a %T will not do; a function takes and returns int64, float64, bool, string, "+
			"time.Time or pointers to them, and may also return an error", name, fn)
	case builtin[name] != nil:
		return fmt.Errorf("register %s: a built-in function has that name; choose another", name)
	}
	if _, taken := registered.LoadOrStore(name, fallible(lenient(each(signature, func(r *row) { invoke(r, name, f) })))); taken {
		return fmt.Errorf("register %s: that name is already registered", name)
	}
	return nil
}

var goTypes = map[reflect.Type]string{
	reflect.TypeFor[int64](): "bigint", reflect.TypeFor[float64](): "double", reflect.TypeFor[bool](): "boolean",
	reflect.TypeFor[string](): "string", reflect.TypeFor[time.Time](): "timestamp",
}

func signatureOf(f reflect.Value) (signature string, ok bool) {
	if f.Kind() != reflect.Func || f.IsNil() {
		return "", false
	}
	t := f.Type()
	if t.NumOut() != 1 && (t.NumOut() != 2 || t.Out(1) != reflect.TypeFor[error]()) {
		return "", false
	}
	ok = true
	nameOf := func(t reflect.Type) string {
		if t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		ok = ok && goTypes[t] != ""
		return goTypes[t]
	}
	for param := range t.Ins() {
		signature += nameOf(param) + ", "
	}
	signature += "-> " + nameOf(t.Out(0))
	return signature, ok
}

func invoke(r *row, name string, f reflect.Value) {
	args := make([]reflect.Value, len(r.args))
	for i, v := range r.args {
		switch param := f.Type().In(i); {
		case param.Kind() == reflect.Pointer && v.IsNull(r.i):
			args[i] = reflect.Zero(param)
		case param.Kind() == reflect.Pointer:
			args[i] = reflect.New(param.Elem())
			args[i].Elem().Set(r.goValue(i))
		case v.IsNull(r.i):
			r.setNull()
			return
		default:
			args[i] = r.goValue(i)
		}
	}
	defer func() {
		if cause := recover(); cause != nil {
			r.err = fmt.Errorf("function %s panicked: %v", name, cause)
		}
	}()
	results := f.Call(args)
	if len(results) > 1 && !results[1].IsNil() {
		r.err = fmt.Errorf("function %s: %w", name, results[1].Interface().(error))
	} else {
		r.setGoValue(reflect.Indirect(results[0]))
	}
}

func (r *row) goValue(arg int) reflect.Value {
	switch r.args[arg].Type.Kind {
	case column.Double:
		return reflect.ValueOf(r.double(arg))
	case column.Bool:
		return reflect.ValueOf(r.int(arg) != 0)
	case column.String:
		return reflect.ValueOf(string(r.text(arg)))
	case column.Timestamp:
		return reflect.ValueOf(time.UnixMicro(r.int(arg)).UTC())
	default:
		return reflect.ValueOf(r.int(arg))
	}
}

func (r *row) setGoValue(v reflect.Value) {
	switch v.Kind() {
	case reflect.Invalid:
		r.setNull()
	case reflect.Float64:
		r.setDouble(v.Float())
	case reflect.Bool:
		r.setInt(bit(v.Bool()))
	case reflect.String:
		r.put([]byte(v.String()))
	case reflect.Int64:
		r.setInt(v.Int())
	default:
		t := v.Interface().(time.Time)
		days := floorDiv(t.Unix(), secondsPerDay)
		r.setMoment(days, (t.Unix()-days*secondsPerDay)*microsPerSecond+int64(t.Nanosecond()/1000))
	}
}
