package mapreduce_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/mapreduce"
)

func checkText[K, V any](t *testing.T, key K, value V, line string) {
	t.Helper()
	output := filepath.Join(t.TempDir(), "output")
	_, err := mapreduce.WriteText(from(record(key, value), record(key, value)), output).Run(t.Context(), small)
	must(t, err)
	equal(t, "text", parts(t, output), []string{line + line})
}

func TestTextFormats(t *testing.T) {
	type point struct {
		Name string
		X, Y float64
	}
	none := mapreduce.None{}
	checkText(t, "key", "value", "key\tvalue\n")
	checkText(t, []byte("\xff\x00"), -7, "\xff\x00\t-7\n")
	checkText(t, "key", "", "key\t\n")
	checkText(t, "", "", "\t\n")
	checkText(t, "key", none, "key\n")
	checkText(t, none, "value", "value\n")
	checkText(t, none, "", "\n")
	checkText(t, none, none, "\n")
	checkText(t, time.Second, time.March, "1s\tMarch\n")
	checkText(t, point{"a", 1.5, -2}, true, "a\t1.5\t-2\ttrue\n")

	long := strings.Repeat("longer than a buffer ", 30_000)
	checkText(t, long, long, long+"\t"+long+"\n")
	checkText(t, long, none, long+"\n")
	checkText(t, none, long, long+"\n")
}
