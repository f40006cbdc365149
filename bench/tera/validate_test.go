package tera

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/mapreduce"
)

// validate checks files part-0, part-1 and so on, whose records have the given
// keys of two bytes. Their values fall, which must not matter.
func validate(t *testing.T, length, maps int, report string, files ...[]uint16) Validation {
	t.Helper()
	dir := t.TempDir()
	var count, sum int64
	for i, keys := range files {
		data := make([]byte, len(keys)*length)
		for j, key := range keys {
			record := data[j*length:][:length]
			binary.BigEndian.PutUint16(record, key)
			record[2] = byte(-j)
			count, sum = count+1, sum+int64(crc32.ChecksumIEEE(record))
		}
		must(t, os.WriteFile(filepath.Join(dir, fmt.Sprint("part-", i)), data, 0o666))
	}
	v, err := Validate(t.Context(), mapreduce.Layout{KeyLength: 2, RecordLength: length}, dir, report, options(maps, 0))
	must(t, err)
	if v.Rows != count || v.Checksum != fmt.Sprintf("%x", sum) {
		t.Fatalf("found %d rows that sum to %s, want %d and %x", v.Rows, v.Checksum, count, sum)
	}
	return v
}

func misorder(before, after int) string {
	return fmt.Sprintf("misorder in part-0 between 00 %02x and 00 %02x", before, after)
}

func TestValidate(t *testing.T) {
	for _, tt := range []struct {
		name  string
		files [][]uint16
		want  []string
	}{
		{"no records pass", [][]uint16{{}, {}}, nil},
		{"equal keys pass", [][]uint16{{0, 1, 1}, {}, {1, 1, 2}}, nil},
		{"keys are unsigned", [][]uint16{{0, 0x7fff}, {0x8000, 0xffff}}, nil},
		{"every fall is found", [][]uint16{{2, 1, 5, 4, 3}}, []string{misorder(2, 1), misorder(5, 4), misorder(4, 3)}},
		{"files must not overlap", [][]uint16{{1, 0xabcd}, {}, {2, 3}},
			[]string{"bad key partitioning:\n  file part-0:end key ab cd\n  file part-2:begin key 00 02"}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			for maps := 1; maps <= 7; maps++ {
				if got := validate(t, 100, maps, "", tt.files...).Faults; !slices.Equal(got, tt.want) {
					t.Fatalf("%d maps: faults = %q, want %q", maps, got, tt.want)
				}
			}
		})
	}
}

// Records this long put the ends of batches and of tasks among a few of them.
func TestAFallIsFoundWhereverItIs(t *testing.T) {
	const count, length = 30, 30_000
	for at := 1; at < count; at++ {
		keys := slices.Concat(slices.Repeat([]uint16{9}, at), slices.Repeat([]uint16{8}, count-at))
		if got, want := validate(t, length, 2, "", keys).Faults, []string{misorder(9, 8)}; !slices.Equal(got, want) {
			t.Fatalf("a fall before record %d: faults = %q, want %q", at, got, want)
		}
	}
}

func TestTheReportListsTheFirstFaultsInOrder(t *testing.T) {
	var keys []uint16
	var faults string
	for key := 200; key > 100; key-- {
		if keys = append(keys, uint16(key)); len(keys) <= MaxFaults {
			faults += "error\t" + misorder(key, key-1) + "\n"
		}
	}
	for _, tt := range []struct {
		keys   []uint16
		maps   int
		faults string
	}{{[]uint16{1, 2}, 1, ""}, {keys, 1, faults}, {keys, 9, faults}} {
		report := filepath.Join(t.TempDir(), "report")
		v := validate(t, 100, tt.maps, report, tt.keys)
		if got, want := string(readPart(t, report, "r", 0)), "checksum\t"+v.Checksum+"\n"+tt.faults; got != want {
			t.Errorf("report = %q, want %q", got, want)
		}
	}
}

func TestValidateRefuses(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "part-0"), make([]byte, 150), 0o666))
	if _, err := Validate(t.Context(), Layout, dir, dir, options(0, 0)); !errors.Is(err, fs.ErrExist) {
		t.Errorf("an existing report: error = %v", err)
	}
	for want, layout := range map[string]mapreduce.Layout{"partial record": Layout, "is impossible": {KeyLength: 1, RecordLength: -1}} {
		if _, err := Validate(t.Context(), layout, dir, "", options(0, 0)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("error = %v, want one that says %q", err, want)
		}
	}
}

func TestVerdict(t *testing.T) {
	good := Validation{Result: Result{Checksum: "abc"}}
	must(t, good.Verdict(""))
	must(t, good.Verdict("abc"))
	for want, err := range map[string]error{
		"sum to abc, not abd": good.Verdict("abd"),
		"not sorted: first":   Validation{good.Result, []string{"first", "second"}}.Verdict("abc"),
	} {
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("error = %v, want one that says %q", err, want)
		}
	}
}
