package codec

import (
	"math"
	"net/netip"
	"testing"
)

func checkFormat[T any](t *testing.T, value T, want string) {
	t.Helper()
	format, err := Formatter[T]()
	if err != nil {
		t.Fatal(err)
	}
	for range 2 {
		if got := string(format(value)); got != want {
			t.Errorf("%#v is printed as %q, want %q", value, got, want)
		}
	}
}

type status int

func (status) String() string { return "by String" }
func (status) Error() string  { return "by Error" }

func TestFormatter(t *testing.T) {
	checkFormat(t, int8(-128), "-128")
	checkFormat(t, int64(math.MinInt64), "-9223372036854775808")
	checkFormat(t, uint16(65535), "65535")
	checkFormat(t, uint64(math.MaxUint64), "18446744073709551615")
	checkFormat(t, float32(0.1), "0.1")
	checkFormat(t, [6]float64{0, 1e6, 1e-6, 1e-7, 1e21, math.Inf(-1)}, "0\t1000000\t0.000001\t1e-07\t1e+21\t-Inf")
	checkFormat(t, []byte("\x00\xff"), "\x00\xff")
	checkFormat(t, struct {
		A, B string
		C    bool
	}{"a\x00", "", false}, "a\x00\t\tfalse")
	checkFormat(t, netip.IPv6Loopback(), "::1")
	checkFormat(t, status(0), "by String")
}
