package quantity

import "testing"

func TestDurations(t *testing.T) {
	for text, want := range map[string]string{"0": "0s", "90m": "1h30m0s", "48h": "2d", "7d": "7d", "0.5D": "12h0m0s"} {
		var d Duration
		if err := d.Set(text); err != nil || d.String() != want {
			t.Errorf("%s reads as %v (%v), want %s", text, d, err, want)
		}
	}
	for _, text := range []string{"", "7", "-1h", "-1d", "a week", "999999d"} {
		if err := new(Duration).Set(text); err == nil {
			t.Errorf("%q is accepted", text)
		}
	}
}
