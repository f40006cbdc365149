package examples_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/sluice/sluice/mapreduce"
	"github.com/sluice/sluice/mapreduce/examples"
)

func TestJobs(t *testing.T) {
	for _, tt := range []struct {
		name        string
		job         func(inputs []string, output string) *mapreduce.Job
		input, want string
	}{
		{"WordCount keeps case and punctuation", examples.WordCount, "b a\tB\r\na,\fb\n\n a", "B\t1\na\t2\na,\t1\nb\t2\n"},
		{"SortLines keeps duplicates and blank lines", examples.SortLines, "b\r\né\n\nb\na\tz", "\na\tz\nb\nb\né\n"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			input, output := filepath.Join(t.TempDir(), "input"), filepath.Join(t.TempDir(), "output")
			if err := os.WriteFile(input, []byte(tt.input), 0o666); err != nil {
				t.Fatal(err)
			}
			if _, err := tt.job([]string{input}, output).Run(t.Context(), mapreduce.Options{Maps: 3, Reducers: 1}); err != nil {
				t.Fatal(err)
			}
			if got, err := os.ReadFile(filepath.Join(output, "part-r-00000")); err != nil || string(got) != tt.want {
				t.Fatalf("output = %q, %v; want %q", got, err, tt.want)
			}
		})
	}
}
