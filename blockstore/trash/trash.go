// Package trash is the layout of Hadoop's trash, which the shell fills and both
// it and the NameNode empty. It does no I/O.
//
// What a user removes goes to [Current] in the [Dir] of their home, under its full
// path. Now and then Current is renamed to the time, as a [Checkpoint], and the
// checkpoints older than the trash interval are deleted.
//
// A checkpoint's name tells neither its maker's time zone nor how wrong that
// host's clock was. So each is also dated, in its access time, by the NameNode's
// clock, and is judged by that clock alone.
package trash

import (
	"strings"
	"time"
)

// The names of the trash in a home directory, and of its newest part.
const (
	Dir     = ".Trash"
	Current = "Current"
)

const nameLayout = "060102150405"

// lastZone is where a given time of day comes latest.
var lastZone = time.FixedZone("", -12*60*60)

// Holds reports whether an absolute path is inside some trash.
func Holds(path string) bool { return strings.Contains(path, "/"+Dir+"/") }

// NameAt names a checkpoint as Hadoop does, in t's zone. If the name is taken,
// "-1" and so on may follow it.
func NameAt(t time.Time) string { return t.Format(nameLayout) }

// A Checkpoint is what Current once held.
type Checkpoint struct {
	// Dated says whether it has an access time, which a directory gets only
	// when one is set.
	Dated bool

	made time.Time // at the latest
}

// Parse reports whether an entry of a trash is a checkpoint.
func Parse(name string, accessed time.Time) (Checkpoint, bool) {
	name, _, _ = strings.Cut(name, "-")
	named, err := time.ParseInLocation(nameLayout, name, lastZone)
	if accessed.UnixMilli() > 0 {
		return Checkpoint{Dated: true, made: accessed}, err == nil
	}
	return Checkpoint{made: named.Add(time.Second)}, err == nil // the name drops the fraction
}

// Expired reports whether the interval has passed, given the NameNode's time.
// Without a date, that must be so in whichever zone the checkpoint was named.
func (c Checkpoint) Expired(now time.Time, interval time.Duration) bool {
	return now.Sub(c.made) > interval
}
