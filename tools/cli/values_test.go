package cli

import (
	"strings"
	"testing"
)

// checkParser checks what parse makes of good texts, and that it answers bad
// ones with advice.
func checkParser[T comparable](t *testing.T, parse func(string) (T, error), good map[string]T, advice string, bad ...string) {
	t.Helper()
	for text, want := range good {
		if got, err := parse(text); got != want || err != nil {
			t.Errorf("%q gives %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range bad {
		if got, err := parse(text); err == nil || !strings.Contains(err.Error(), advice) {
			t.Errorf("%q gives %v, %v; want an error with %q", text, got, err, advice)
		}
	}
}

func parseFlag[T any, P interface {
	*T
	Set(string) error
}](text string) (T, error) {
	var value T
	err := P(&value).Set(text)
	return value, err
}

func TestSizes(t *testing.T) {
	checkParser(t, parseFlag[size], map[string]size{
		"1": 1, "512B": 512, "010": 10, "1e9": 1e9, "1_000_000": 1e6,
		"10GB": 10e9, "10gb": 10e9, "10G": 10e9, "10 GB": 10e9, "1,500MB": 1.5e9,
		"4GiB": 4 << 30, "4gib": 4 << 30, "4Gi": 4 << 30, "0.5MiB": 512 << 10,
		"1.5t": 1.5e12, "4.35GB": 4.35e9, "1.1KiB": 1126,
	}, "such as 500MB",
		"", "0", "0.1", "-1GB", "GB", "ten", "10 gigs", "1GB2", "1.2.3", "1/2", "0x10", "50%", "inf",
		"1,5GB", "0,500GB", "1,0000", "16EiB", "1e99")
}

func TestRows(t *testing.T) {
	checkParser(t, parseRows, map[string]int64{
		"0": 0, "1000": 1000, "010": 10, "10,000,000": 1e7, "10_000_000": 1e7, "1e7": 1e7,
		"5k": 5e3, "10m": 1e7, "10M": 1e7, "2.5m": 25e5, "1b": 1e9, "1t": 1e12,
		"9007199254740993": 1<<53 + 1,
	}, "is not a number of rows",
		"", "-1", "1.5", "0.0001k", "1GB", "1g", "1Mi", "1,5m", "10.000.000", "many", "1e19")
}

func TestCounts(t *testing.T) {
	checkParser(t, parseFlag[count], map[string]count{"1": 1, "010": 10, "10,000": 10_000, "10k": 10_000},
		"whole number", "", "0", "-1", "1.5", "100B", "auto", "99999999999999999999")
}

func TestChecksums(t *testing.T) {
	checkParser(t, parseFlag[checksum], map[string]checksum{
		"0": "0", "1f9ffe645ec": "1f9ffe645ec", "0x1F9FFE645EC": "1f9ffe645ec", "001f9ffe645ec": "1f9ffe645ec",
		"10000000000000000f": "10000000000000000f",
	}, "hex digits", "", "0x", "-1", "xyz", "1f 9f")
}

func TestSpacesAroundPastedValues(t *testing.T) {
	bytes, sizeErr := parseFlag[size](" 10GB ")
	sum, sumErr := parseFlag[checksum]("\t1f\r\n")
	if bytes != 10e9 || sum != "1f" {
		t.Errorf("got %d (%v) and %q (%v), want 10000000000 and 1f", bytes, sizeErr, sum, sumErr)
	}
}

func TestPaths(t *testing.T) {
	good := map[string]directory{
		"in": "in", "/data/in/": "/data/in/", "my files/é": "my files/é", "logs/*.gz": "logs/*.gz", "./-": "./-",
		"12:30.log": "12:30.log", "mirror/http://host": "mirror/http://host",
		"file:///data/in": "/data/in", "FILE:///data/in": "/data/in",
	}
	checkParser(t, parseFlag[directory], good, "is not a local path", "hdfs://namenode/in", "s3a://bucket/in", "file://host/in", "file://")
	checkParser(t, parseFlag[directory], nil, "is empty", "")
	checkParser(t, parseFlag[directory], nil, "standard input", "-")
}
