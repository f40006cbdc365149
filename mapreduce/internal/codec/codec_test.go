package codec

import (
	"bytes"
	"cmp"
	"flag"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// The properties run fixed cases. To explore, pass -rapid.seed=0.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "500", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

// checkCodec checks that values come back, and that their bytes order as they do.
func checkCodec[T any](t *testing.T, values *rapid.Generator[T], compare func(a, b T) int) {
	t.Helper()
	if err := Check[T](); err != nil {
		t.Fatal(err)
	}
	c := New[T]()
	rapid.Check(t, func(t *rapid.T) {
		a, b := values.Draw(t, "a"), values.Draw(t, "b")
		encodedA, encodedB := bytes.Clone(c.Encode(a)), bytes.Clone(c.Encode(b))
		if gotA, gotB := c.Decode(encodedA), c.Decode(encodedB); compare(gotA, a) != 0 || compare(gotB, b) != 0 {
			t.Fatalf("%#v and %#v came back as %#v and %#v", a, b, gotA, gotB)
		}
		if got, want := bytes.Compare(encodedA, encodedB), compare(a, b); got != want {
			t.Fatalf("%x and %x compare as %d, want %d", encodedA, encodedB, got, want)
		}
	})
}

func TestIntegers(t *testing.T) {
	checkCodec(t, rapid.Int8(), cmp.Compare)
	checkCodec(t, rapid.Int16(), cmp.Compare)
	checkCodec(t, rapid.Int32(), cmp.Compare)
	checkCodec(t, rapid.Int64(), cmp.Compare)
	checkCodec(t, rapid.Int(), cmp.Compare)
	checkCodec(t, rapid.Uint8(), cmp.Compare)
	checkCodec(t, rapid.Uint16(), cmp.Compare)
	checkCodec(t, rapid.Uint32(), cmp.Compare)
	checkCodec(t, rapid.Uint64(), cmp.Compare)
}

// compareFloats is [cmp.Compare], but with -0 before 0.
func compareFloats[F float32 | float64](a, b F) int {
	return cmp.Or(cmp.Compare(a, b), cmp.Compare(math.Copysign(1, float64(a)), math.Copysign(1, float64(b))))
}

func TestFloats(t *testing.T) {
	edges := rapid.SampledFrom([]float64{math.Inf(-1), math.Copysign(0, -1), 0, math.SmallestNonzeroFloat64, math.Inf(1)})
	checkCodec(t, rapid.OneOf(rapid.Float64(), edges), compareFloats)
	checkCodec(t, rapid.OneOf(rapid.Float32(), rapid.Map(edges, func(f float64) float32 { return float32(f) })), compareFloats)
	if c := New[float64](); !math.IsNaN(c.Decode(c.Encode(math.NaN()))) {
		t.Error("NaN came back as a number")
	}
}

// These are made of the bytes that escaping uses, and are often equal.
var (
	trickyBytes   = rapid.SliceOfN(rapid.SampledFrom([]byte{0, 1, 0xff}), 0, 3)
	trickyStrings = rapid.Map(trickyBytes, func(b []byte) string { return string(b) })
)

func TestStrings(t *testing.T) {
	type name string
	checkCodec(t, trickyBytes, bytes.Compare)
	checkCodec(t, trickyStrings, strings.Compare)
	checkCodec(t, rapid.Map(rapid.String(), func(s string) name { return name(s) }), cmp.Compare)
	if got := New[string]().Encode("a\x00b"); string(got) != "a\x00b" {
		t.Errorf("a string is encoded as %q, not as itself", got)
	}
}

func TestStructs(t *testing.T) {
	type inner struct {
		raw []byte
		n   int16
	}
	type outer struct {
		name  string
		flag  bool
		inner inner
		_     struct{}
		list  [2]string
	}
	values := rapid.Custom(func(t *rapid.T) outer {
		return outer{
			name: trickyStrings.Draw(t, "name"), flag: rapid.Bool().Draw(t, "flag"),
			inner: inner{trickyBytes.Draw(t, "raw"), rapid.Int16Range(-1, 1).Draw(t, "n")},
			list:  [2]string{trickyStrings.Draw(t, "first"), trickyStrings.Draw(t, "last")},
		}
	})
	rank := map[bool]int{true: 1}
	checkCodec(t, values, func(a, b outer) int {
		return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(rank[a.flag], rank[b.flag]),
			bytes.Compare(a.inner.raw, b.inner.raw), cmp.Compare(a.inner.n, b.inner.n), slices.Compare(a.list[:], b.list[:]))
	})
	checkCodec(t, rapid.Make[[3]int32](), func(a, b [3]int32) int { return slices.Compare(a[:], b[:]) })
}

func TestUnsupportedTypesAreNamed(t *testing.T) {
	for culprit, err := range map[string]error{
		"*int":           Check[*int](),
		"[]string":       Check[[]string](),
		"interface {}":   Check[any](),
		"complex128":     Check[[2]complex128](),
		"map[string]int": Check[struct{ A, B map[string]int }](),
	} {
		if err == nil || !strings.Contains(err.Error(), ": "+culprit+" is not") {
			t.Errorf("error = %v, want one that blames %s", err, culprit)
		}
	}
}

func TestHoldsPointers(t *testing.T) {
	if New[[2]struct{ A, B float32 }]().HoldsPointers() || !New[[1]string]().HoldsPointers() || !New[[]byte]().HoldsPointers() {
		t.Error("exactly the types with a string or a []byte hold pointers")
	}
}

func TestDecodedStringsOutliveTheirBytes(t *testing.T) {
	c := New[string]()
	var kept []string
	for length := 0; length < 2*slabSize; length += 97 {
		data := bytes.Repeat([]byte{byte(length) | 1}, length)
		kept = append(kept, c.Decode(data))
		clear(data)
	}
	for _, s := range kept {
		if s != string(bytes.Repeat([]byte{byte(len(s)) | 1}, len(s))) {
			t.Fatalf("the string of %d bytes has changed", len(s))
		}
	}
}

func TestNumbersAndBytesAllocateNothing(t *testing.T) {
	type value struct {
		N   int64
		Raw []byte
	}
	c, v := New[value](), value{1, []byte("raw")}
	if n := testing.AllocsPerRun(10, func() { c.Decode(c.Encode(v)) }); n != 0 {
		t.Errorf("a round trip makes %v allocations", n)
	}
}
