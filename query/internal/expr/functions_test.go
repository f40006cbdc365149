package expr

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestTheManual(t *testing.T) {
	manual := string(must(os.ReadFile("../../../docs/functions.md")))
	for _, name := range Names() {
		if builtin[name] != nil && !strings.Contains(manual, "`"+name+"(") && !strings.Contains(manual, "`"+name+"`") {
			t.Errorf("docs/functions.md does not list %s", name)
		}
	}
	examples := regexp.MustCompile("`([a-z_0-9]+\\([^`]*\\))` is `([^`]*)`").FindAllStringSubmatch(manual, -1)
	if len(examples) < 40 {
		t.Errorf("found only %d examples", len(examples))
	}
	for _, example := range examples {
		check(t, example[1], example[2])
	}
}

func TestArithmetic(t *testing.T) {
	checkTable(t, `
		+(2147483647, 1) => 2147483648 :: bigint
		+(9223372036854775807, 1) => error: 9223372036854775807 and 1 overflows bigint
		-(-9223372036854775807, 1) => -9223372036854775808
		-(NULL, -9223372036854775808) => NULL
		*(4294967296, 2147483648) => error: overflows bigint
		*(-4294967296, 2147483648) => -9223372036854775808
		negate(-9223372036854775808) => error: overflows bigint
		abs(-2147483648) => 2147483648
		/(3, 2) => 1.5 :: double
		/(1, 0) => NULL
		/(1.0, 0.0) => NULL
		/(1e0, -0e0) => NULL
		%(-7, 2) => -1 :: int
		%(7, 0) => NULL
		%(-9223372036854775808, -1) => 0
		%(7.5, 2.00) => 1.50 :: decimal(3,2)
		%(7.5e0, 2) => 1.5
		pmod(7, -3) => -2
		pmod(-0.5, 20.0) => 19.5 :: decimal(3,1)
		pmod(-7e0, 3) => 2.0
		div(-7, 2) => -3 :: bigint
		div(7.5, 0.2) => 37
		div(-9223372036854775808, -1) => error: overflows
		div(7e0, 2) => error: DIV takes integers or decimals
		+('1', 2) => 3.0 :: double
		+('x', 2) => NULL
		+(0.1, 0.25) => 0.35 :: decimal(3,2)
		*(1.5, 1.25) => 1.875 :: decimal(6,3)
		/(2.0, 3.00) => 0.666667 :: decimal(9,6)
		+(1.5, 1e0) => 2.5 :: double
		*(cast(1.5, decimal(38,18)), cast(0.0000005, decimal(38,18))) => 0.000001 :: decimal(38,6)
		+(99999999999999999999999999999999999999, 1) => error: overflows decimal(38,0)
		+(true, 1) => error: argument 1 of + must be of type number, not boolean
		+(to_date('2013-01-01'), 1) => error: use date_add
		&(3, 5) => 1
		|(3, 5) => 7
		^(3, 5) => 6
		~(0) => -1 :: int
		round(-2.5) => -3 :: decimal(2,0)
		round(9.99, 1) => 10.0 :: decimal(3,1)
		round(1.5, 3) => 1.500 :: decimal(4,3)
		round(1250, -2) => 1300
		round(9223372036854775807, -1) => error: overflows
		round(2.675e0, 2) => 2.68
		round(0.49999999999999994e0) => 0.0
		round(1250e0, -2) => 1300.0
		round(1e300, 2) => 1.0E300
		round(NaN) => NaN
		round(1.5, 99) => error: must be a constant from -38 to 38
		bround(2.5e0) => 2.0
		bround(8.35, 1) => 8.4
		floor(-0.1) => -1 :: decimal(1,0)
		ceil(-1.5e0) => -1 :: bigint
		floor(1e19) => error: overflows bigint
		sign(-0.5) => -1 :: int
		sign(40) => 1.0
		sqrt(-1) => NULL
		ln(0) => NULL
		log(1, 5) => NULL
		log10(1000) => 3.0
		acos(2) => NaN
	`)
}

func TestComparisonsAndLogic(t *testing.T) {
	checkTable(t, `
		=(NULL, NULL) => NULL :: boolean
		<=>(NULL, NULL) => true
		<=>(0, NULL) => false
		<=>('', NULL) => false
		<=>(1, 1.0) => true
		=('1.0', 1) => true
		<('10', '9') => true
		<('10', 9) => false
		<>('a', 'a') => false
		<>('a', 'b') => true
		=(NaN, NaN) => true
		>(NaN, Inf) => true
		=(0e0, -0e0) => true
		<(false, true) => true
		=(9007199254740993, 9007199254740992.0) => false
		<(cast(1, decimal(38,0)), 1.001) => true
		=(to_date('2013-01-05'), '2013-1-5') => true
		<(to_date('2013-01-05'), cast('2013-01-05 00:00:01', timestamp)) => true
		=(to_date('2013-01-05'), 5) => error: date and int cannot be compared
		=(true, 1) => error: cannot be compared
		and(NULL, false) => false
		and(NULL, true) => NULL
		or(NULL, false, true) => true
		or(false, NULL) => NULL
		not(NULL) => NULL :: boolean
		and(1, true) => error: must be of type boolean, not int
		and(false, >(*(9223372036854775807, 2), 0)) => false
		or(true, >(*(9223372036854775807, 2), 0)) => true
		in(1, 2, 1, NULL) => true
		in(3, 2, 1, NULL) => NULL
		in(NULL, 1) => NULL
		in(3, 2, 1) => false
		in(10, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10.0) => true
		in('a', 'a', 'b', 'c', 'd', 'e', 'f', 'g', 'h', 'i') => true
		in('a', 1, 'a') => true
		in(-0e0, 0, NaN) => true
		in(cast(1, decimal(38,0)), 1.001, 0.999) => false
		in(to_date('2013-01-05'), '2013-01-05', '2014-01-01') => true
		case(false, 1, NULL, 2, true, 3, 4) => 3 :: int
		case(false, 1.25, 100) => 100.00 :: decimal(12,2)
		case(true, 1, 'a') => '1' :: string
		case(true, 1, *(9223372036854775807, 2)) => 1
		case(true, 1, true) => error: have no common type
		case(1, 1, 2) => error: a condition must be boolean, not int
		coalesce(NULL, 1, *(9223372036854775807, 2)) => 1
		coalesce(NULL, NULL) => NULL :: void
		greatest(1, NULL) => NULL
		greatest(1, 2.5) => 2.5
		least('b', 'a') => 'a'
	`)
}

func TestCasts(t *testing.T) {
	checkTable(t, `
		cast(' 12 ', int) => 12
		cast('', int) => NULL
		cast('x', double) => NULL
		cast(128, tinyint) => NULL
		cast(-128, tinyint) => -128
		cast(-1.9, int) => -1
		cast(-1.9e0, int) => -1
		cast(NaN, bigint) => NULL
		cast(9223372036854775808e0, bigint) => NULL
		cast(1.005e0, decimal(3,2)) => 1.01
		cast(9.995, decimal(3,2)) => NULL
		cast(100, decimal(3,1)) => NULL
		cast(9223372036854775807, decimal(38,19)) => 9223372036854775807.0000000000000000000
		cast(0.1, double) => 0.1
		cast(0.1, boolean) => true
		cast(true, double) => 1.0
		cast(1.50, string) => '1.50'
		cast(NULL, date) => NULL :: date
		cast('2013-02-29', date) => NULL
		cast(cast('1969-12-31 23:59:59', timestamp), date) => DATE '1969-12-31'
		cast(1, timestamp) => error: use unix_timestamp or from_unixtime
		cast(1, decimal(39,0)) => error: a decimal has 1 to 38 digits
	`)
}

func TestStrings(t *testing.T) {
	checkTable(t, `
		substr('Facebook', 0, 2) => 'Fa'
		substr('Facebook', -9) => ''
		substr('Facebook', 9) => ''
		substr('Facebook', 2, -1) => ''
		substr('añob', -3, 2) => 'ño'
		substr(20130105, 1, 4) => '2013'
		substr('a', 1.5) => error: argument 2 of substr must be of type int
		substr('a') => error: substr takes from 2 to 3 arguments, not 1
		concat('a', NULL) => NULL
		concat_ws(NULL, 'a') => NULL
		concat_ws('-', NULL) => ''
		concat_ws('-', '', 'a') => '-a'
		substring_index('www.apache.org', '.', -2) => 'apache.org'
		substring_index('www.apache.org', '.', 3) => 'www.apache.org'
		substring_index('www.apache.org', '.', -3) => 'www.apache.org'
		substring_index('www.apache.org', '.', 0) => ''
		split_part('a,,c', ',', 2) => ''
		split_part('a,,c', ',', 4) => NULL
		instr('añob', 'o') => 3
		locate('a', 'abc', 0) => 0
		locate('', 'abc', 9) => 0
		find_in_set('a,b', 'a,b') => 0
		replace('abc', '', 'x') => 'abc'
		lpad('hello', 2, '?') => 'he'
		rpad('ñ', 4, 'éa') => 'ñéaé'
		lpad('a', 2, '') => NULL
		repeat('ab', -1) => ''
		repeat('ab', 9223372036854775807) => error: over 128 MiB of text
		upper('año') => 'AÑO'
		ascii('') => 0
		chr(-1) => ''
		hex(-1) => 'FFFFFFFFFFFFFFFF'
		like('a%b', 'a\%b') => true
		like('axb', 'a\%b') => false
		like('a\b', 'a\b') => true
		like('ab', 'ab%b') => false
		like('', '%') => true
		rlike('foobar', 'oba') => true
		regexp_replace('a$b+c¿é.', '\p{Punct}', '') => 'abc¿é'
		regexp_replace('a1٣é_', '[\p{Digit}\p{Alpha}]|\u00e9', '.') => '..٣._'
		regexp_replace('a1é', '\P{Alnum}', '') => 'a1'
		rlike('é', '^\p{L}$') => true
		rlike('a', '\ud83d') => error: invalid escape
		rlike('a', '(?=a)') => error: without lookaround
		rlike('a', '[a-z&&[^b]]') => error: nests or intersects
		rlike('[', '\Q[[\E|[\[]') => true
		regexp_extract('abc', '(x)') => ''
		regexp_extract('abc', 'a(x)?') => NULL
		regexp_extract('abc', 'b') => error: has no group 1
		regexp_replace('ab', '(a)(b)', '$2$10\$') => 'ba0$'
		regexp_replace('ab', 'a', '$x') => error: has a $ without
		$split('a,b,', ',', 1) => 'b'
		$split('a,b,', ',', 2) => ''
		$split('a,b,', ',', 3) => NULL
		$split('a,b', ',', -1) => NULL
		$split('abc', '', 0) => 'a'
	`)
	check(t, "reverse(lower('A\xffB'))", `'b\xffa'`)
}

func TestDates(t *testing.T) {
	checkTable(t, `
		year('soon') => NULL
		year(2013) => error: must be of type date, not int
		hour('1969-12-31 23:59:59.5') => 23
		hour('12:58:59') => 12
		minute('9:05') => 5
		second('25:00:00') => NULL
		cast('2013-01-01T01:30:00+02:00', timestamp) => TIMESTAMP '2012-12-31 23:30:00'
		cast('2013-01-01 23:30:00.5 -0130', timestamp) => TIMESTAMP '2013-01-02 01:00:00.5'
		cast('2013-01-01 01:30:00+02', date) => DATE '2013-01-01'
		cast('2013-01-01 01:30 UTC', timestamp) => TIMESTAMP '2013-01-01 01:30:00'
		cast('2013-01-01 01:30:00+2', timestamp) => NULL
		cast('2013-01-01 01:30:00 PM', timestamp) => NULL
		cast('9999-12-31 23:00:00-02', timestamp) => NULL
		$parse_time('Jan  5 10:00+01:00', 'MMM d HH:mmZ') => TIMESTAMP '1970-01-05 09:00:00'
		second('1969-12-31 23:59:59.5') => 59
		dayofweek('1969-12-28') => 1
		weekofyear('2012-01-01') => 52
		datediff('2013-01-02 00:00:00', '2013-01-01 23:59:59') => 1
		date_add('9999-12-31', 1) => NULL
		date_sub('2013-01-01', -9223372036854775808) => NULL
		add_months('2013-02-28', 1) => DATE '2013-03-31'
		add_months('2013-01-30', -11) => DATE '2012-02-29'
		add_months('2013-01-30', -9223372036854775808) => NULL
		$plus_months(to_date('2013-02-28'), 1) => DATE '2013-03-28'
		$plus_months('2013-01-31 10:00:00', 1) => TIMESTAMP '2013-02-28 10:00:00'
		$plus_days(to_date('1998-12-01'), -90) => DATE '1998-09-02'
		add_micros(to_date('1970-01-01'), -1) => TIMESTAMP '1969-12-31 23:59:59.999999'
		add_micros('1970-01-01', 9223372036854775807) => NULL
		next_day('2015-01-13', 'tuesday') => DATE '2015-01-20'
		next_day('2015-01-13', 'never') => NULL
		trunc('2015-06-17', 'Q') => DATE '2015-04-01'
		trunc('2015-06-17', 'DD') => NULL
		months_between('2013-03-31', '2013-02-28') => 1.0
		date_format('2013-01-05 00:07:08.0123', 'EEEE d MMMM yy, h:mm a SSS D Z') => 'Saturday 5 January 13, 12:07 AM 012 5 +0000'
		date_format('2013-01-05', 'YYYY') => error: the letter Y
		from_unixtime(-1) => '1969-12-31 23:59:59'
		from_unixtime(9223372036854775807) => NULL
		unix_timestamp('1969-12-31 23:59:59.5') => -1
		unix_timestamp('20130230', 'yyyyMMdd') => NULL
		unix_timestamp('1970-01-02 10:00', 'yyyy-MM-dd') => 86400
		unix_timestamp('1970-01-021', 'yyyy-MM-dd') => NULL
		unix_timestamp(to_date('1970-01-02'), 'yyyy') => 86400
		$parse_time('10/Oct/2000:13:55:36 -0700', 'dd/MMM/yyyy:HH:mm:ss Z') => TIMESTAMP '2000-10-10 20:55:36'
		$parse_time('Sat, march 2 13 12:05 pm', 'EEE, MMM d yy h:mm a') => TIMESTAMP '2013-03-02 12:05:00'
		$parse_time('20130105070809123', 'yyyyMMddHHmmssSSS') => TIMESTAMP '2013-01-05 07:08:09.123'
		$parse_time('2012 366', 'yyyy D') => TIMESTAMP '2012-12-31 00:00:00'
		$parse_time('2013 366', 'yyyy D') => NULL
	`)
}

func TestTuplesAndBags(t *testing.T) {
	checkTable(t, `
		$tokenize(' a,"b" (c*d)') => {(a),(b),(c),(d)}
		$tokenize('a b;c', ';') => {(a b),(c)}
		$tokenize('é·à··b·', '·è') => {(é),(à),(b)}
		$tokenize(NULL) => NULL
		$size($tokenize('')) => 0
		$size($tokenize('a b')) => 2
		$size($tuple(1, NULL)) => 2
		$size(1) => error: size cannot be applied to int
		$field($tuple(1, NULL, 'x'), 2) => 'x'
		$field($tuple(1, NULL, 'x'), 1) => NULL
		$field($tuple(1), 1) => error: a constant from 0 to 0
		$bagproject($tokenize('a b'), 0, 0) => {(a,a),(b,b)}
		<($tuple(1, 'b'), $tuple(2, 'a')) => true
		cast($tuple(1, 'a'), string) => '(1,a)'
	`)
}
