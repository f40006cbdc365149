package trash

import (
	"testing"
	"time"
)

func TestNoZoneExpiresACheckpointEarly(t *testing.T) {
	made := time.Date(2030, 1, 2, 12, 0, 0, 5e8, time.UTC)
	for offset := -12; offset <= 14; offset++ {
		name := NameAt(made.In(time.FixedZone("", offset*60*60))) + "-1"
		for accessed, late := range map[time.Time]time.Duration{made: time.Millisecond, time.UnixMilli(0): 27 * time.Hour} {
			c, ok := Parse(name, accessed)
			if !ok || c.Expired(made.Add(time.Hour), time.Hour) || !c.Expired(made.Add(time.Hour+late), time.Hour) {
				t.Errorf("%s, accessed at %v, is %+v, %v", name, accessed, c, ok)
			}
		}
	}
}

func TestOtherNamesAreNoCheckpoints(t *testing.T) {
	for _, name := range []string{Current, "", "300102120000.notes", "301302120000"} {
		if _, ok := Parse(name, time.Now()); ok {
			t.Errorf("%q is taken for a checkpoint", name)
		}
	}
}
