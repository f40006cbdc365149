package quantity

import (
	"strings"
	"testing"
)

func TestSizes(t *testing.T) {
	for text, want := range map[string]Size{
		"1": 1, "512B": 512, "010": 10, "1e9": 1e9, "1_000_000": 1e6,
		"10GB": 10e9, "10gb": 10e9, "10G": 10e9, "10 GB": 10e9, "1,500MB": 1.5e9,
		"4GiB": 4 << 30, "4gib": 4 << 30, "4Gi": 4 << 30, "0.5MiB": 512 << 10,
		"1.5t": 1.5e12, "4.35GB": 4.35e9, "1.1KiB": 1126,
	} {
		var got Size
		if err := got.UnmarshalText([]byte(text)); got != want || err != nil {
			t.Errorf("%q gives %d, %v; want %d", text, got, err, want)
		}
	}
	for _, text := range []string{
		"", "0", "0.1", "-1GB", "GB", "ten", "10 gigs", "1GB2", "1.2.3", "1/2", "0x10", "50%", "inf",
		"1,5GB", "0,500GB", "1,0000", "16EiB", "1e99",
	} {
		var got Size
		if err := got.Set(text); err == nil || !strings.Contains(err.Error(), "such as 500MB") {
			t.Errorf("%q gives %d, %v; want an error with an example", text, got, err)
		}
	}
}
