package decimal

import (
	"math"
	"math/big"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

func ten(exponent int) *big.Rat {
	r, _ := new(big.Rat).SetString("1e" + strconv.Itoa(exponent))
	return r
}

func toRat(a Int, scale int) *big.Rat {
	n := new(big.Int).Lsh(big.NewInt(a.High), 64)
	n.Add(n, new(big.Int).SetUint64(uint64(a.Low)))
	return new(big.Rat).Quo(new(big.Rat).SetInt(n), ten(scale))
}

func fromBig(n *big.Int) Int {
	low := new(big.Int).And(n, new(big.Int).SetUint64(math.MaxUint64))
	return Int{new(big.Int).Rsh(n, 64).Int64(), int64(low.Uint64())}
}

// rounded is the reference: x at a scale, and whether that has at most so many digits.
func rounded(x *big.Rat, precision, scale int, how Rounding) (Int, bool) {
	x = new(big.Rat).Mul(x, ten(scale))
	n, rest := new(big.Int).DivMod(x.Num(), x.Denom(), new(big.Int)) // n is the floor
	half := new(big.Int).Lsh(rest, 1).Cmp(x.Denom())
	up := map[Rounding]bool{
		HalfUp: half > 0 || half == 0 && x.Sign() > 0, HalfEven: half > 0 || half == 0 && n.Bit(0) == 1,
		Down: x.Sign() < 0, Ceiling: true,
	}
	if up[how] && rest.Sign() != 0 {
		n.Add(n, big.NewInt(1))
	}
	return fromBig(n), n.CmpAbs(ten(precision).Num()) < 0
}

var (
	scales = rapid.IntRange(0, MaxDigits)

	// numbers have any length, and many lie next to a power of ten or of two, or end in a half.
	numbers = rapid.Custom(func(t *rapid.T) Int {
		digits := rapid.OneOf(rapid.StringMatching(`[0-9]{1,38}`), rapid.StringMatching(`[0-9]{19}[0-9]{0,19}`),
			rapid.StringMatching(`9{1,38}|[0-9]{0,9}[15]0{0,28}|922337203685477580[789]|1844674407370955161[567]`)).Draw(t, "digits")
		n, _ := new(big.Int).SetString(rapid.SampledFrom([]string{"", "-"}).Draw(t, "sign")+digits, 10)
		return fromBig(n)
	})
)

func expect(t *rapid.T, what string, exact *big.Rat, precision, scale int, how Rounding) func(Int, bool) {
	return func(got Int, ok bool) {
		if want, fits := rounded(exact, precision, scale, how); ok != fits || ok && got != want {
			t.Fatalf("%s = %v, %v; want %v, %v", what, got, ok, want, fits)
		}
	}
}

func TestArithmeticEqualsRationals(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			a, b := numbers.Draw(t, "a"), numbers.Draw(t, "b")
			aScale, scale := scales.Draw(t, "aScale"), scales.Draw(t, "scale")
			bScale := rapid.OneOf(rapid.Just(aScale), scales).Draw(t, "bScale")
			x, y := toRat(a, aScale), toRat(b, bScale)
			if got := Compare(a, aScale, b, bScale); got != x.Cmp(y) {
				t.Fatalf("Compare = %d, want %d", got, x.Cmp(y))
			}
			how, to := Rounding(rapid.IntRange(0, int(Ceiling)).Draw(t, "how")), rapid.IntRange(-MaxDigits, MaxDigits).Draw(t, "to")
			expect(t, "Round", x, MaxDigits, to, how)(a.Round(aScale, to, how))
			expect(t, "Add", new(big.Rat).Add(toRat(a, 0), toRat(b, 0)), MaxDigits, 0, HalfUp)(a.Add(b))
			expect(t, "Sum", new(big.Rat).Add(x, y), MaxDigits, scale, HalfUp)(Sum(a, aScale, b, bScale, scale))
			expect(t, "Product", new(big.Rat).Mul(x, y), MaxDigits, scale, HalfUp)(Product(a, aScale, b, bScale, scale))
			if y.Sign() == 0 {
				continue
			}
			ratio := new(big.Rat).Quo(x, y)
			whole := new(big.Rat).SetInt(new(big.Int).Quo(ratio.Num(), ratio.Denom()))
			expect(t, "Quotient", ratio, MaxDigits, scale, HalfUp)(Quotient(a, aScale, b, bScale, scale))
			expect(t, "WholeQuotient", ratio, MaxDigits, 0, Down)(WholeQuotient(a, aScale, b, bScale))
			expect(t, "Remainder", new(big.Rat).Sub(x, whole.Mul(whole, y)), MaxDigits, max(aScale, bScale), HalfUp)(Remainder(a, aScale, b, bScale))
		}
	})
}

func TestTextEqualsRationals(t *testing.T) {
	texts := rapid.StringMatching(`[-+]?([0-9]{1,45}(\.[0-9]{0,45})?|\.[0-9]{1,45})([eE][-+]?[0-9]{1,2})?`)
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			a, scale := numbers.Draw(t, "a"), scales.Draw(t, "scale")
			precision := rapid.IntRange(max(scale, 1), MaxDigits).Draw(t, "precision")
			x := toRat(a, scale)
			if got := string(a.Append(nil, scale)); got != x.FloatString(scale) {
				t.Fatalf("Append = %s, want %s", got, x.FloatString(scale))
			}
			expect(t, "Parse of Append", x, precision, scale, HalfUp)(Parse(a.Append(nil, scale), precision, scale))
			if want, _ := x.Float64(); a.Float(scale) != want {
				t.Fatalf("Float = %v, want %v", a.Float(scale), want)
			}
			text := texts.Draw(t, "text")
			x.SetString(text)
			expect(t, "Parse", x, precision, scale, HalfUp)(Parse([]byte(text), precision, scale))
		}
	})
}

func TestWhatIsNoNumber(t *testing.T) {
	for _, text := range []string{"", "-", ".", "+.", "1.2.3", "1e", "e1", "1x1", "1e1.5", " 1", "1 ", "--1", "NaN", "+Inf", "0x10", "1_0", "1e999999999"} {
		if a, ok := Parse([]byte(text), MaxDigits, 2); ok {
			t.Errorf("Parse(%q) = %v", text, a)
		}
	}
	if _, ok := Quotient(Of(1), 0, Int{}, 0, 6); ok {
		t.Error("1/0 has a quotient")
	}
	if _, ok := Remainder(Of(1), 0, Int{}, 0); ok {
		t.Error("1/0 has a remainder")
	}
}

func TestLiteral(t *testing.T) {
	for text, want := range map[string][3]int{"1.50": {150, 3, 2}, "0.05": {5, 2, 2}, "0": {0, 1, 0}, "-007.": {-7, 1, 0}, "100.00": {10000, 5, 2}} {
		if a, precision, scale, ok := Literal(text); !ok || [3]int{int(a.Low), precision, scale} != want {
			t.Errorf("Literal(%s) = %v, %d, %d, %v; want %v", text, a, precision, scale, ok, want)
		}
	}
	if _, _, _, ok := Literal("1.00000000000000000000000000000000000001"); ok {
		t.Error("a literal has 39 digits")
	}
}
