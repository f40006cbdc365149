package input

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sluice/sluice/blockstore/vfs"
)

func enterTree(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{
		"flat/b", "flat/a", "flat/_SUCCESS", "flat/.crc", "flat/_logs/x",
		"deep/1/a", "deep/2/a", "deep/.staging/a", "deep/_temporary/a",
		"odd/a,b", "odd/[x]", "odd/x", "packed/a.lz4", "packed/a.tar.gz",
	} {
		writeFile(t, ".", name, name)
	}
}

func TestList(t *testing.T) {
	enterTree(t)
	must(t, os.Symlink("flat", "link"))
	many := slices.Repeat([]string{"flat/a"}, 1000)
	for _, tt := range []struct {
		name        string
		paths, want []string
	}{
		{"a directory gives its visible files in name order", []string{"flat"}, []string{"flat/a", "flat/b"}},
		{"paths keep their order, and repeat", []string{"flat/b", "flat"}, []string{"flat/b", "flat/a", "flat/b"}},
		{"a hidden file may be named", []string{"flat/_SUCCESS"}, []string{"flat/_SUCCESS"}},
		{"a glob leaves out hidden files", []string{"flat/*"}, []string{"flat/a", "flat/b"}},
		{"a glob may match directories", []string{"deep/*"}, []string{"deep/1/a", "deep/2/a"}},
		{"a glob does not enter hidden directories", []string{"./deep/*/a"}, []string{"deep/1/a", "deep/2/a"}},
		{"a glob may name a hidden directory", []string{"deep/_temporary/*", "*/_logs//x"}, []string{"deep/_temporary/a", "flat/_logs/x", "link/_logs/x"}},
		{"commas separate paths and globs", []string{"flat/b,deep/?"}, []string{"flat/b", "deep/1/a", "deep/2/a"}},
		{"commas between braces belong to the glob", []string{"flat/{b,a},{deep/2,nowhere}"}, []string{"flat/a", "flat/b", "deep/2/a"}},
		{"a list may be longer than any path", []string{strings.Join(many, ",")}, many},
		{"a name that exists is no list or glob", []string{"odd/a,b", "odd/[x]"}, []string{"odd/a,b", "odd/[x]"}},
		{"links are followed", []string{"link"}, []string{"link/a", "link/b"}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			var want []File
			for i, path := range tt.want {
				want = append(want, local(path, int64(len(path))))
				want[i].Origin = min(i, len(tt.paths)-1) // every path but the last names one file
			}
			if got, err := List(t.Context(), new(vfs.Resolver), tt.paths); err != nil || !slices.Equal(got, want) {
				t.Fatalf("List = %v, %v; want %v", got, err, want)
			}
		})
	}
}

func TestListRefuses(t *testing.T) {
	enterTree(t)
	must(t, syscall.Mkfifo("pipe", 0o666))
	must(t, os.Symlink("nowhere", "dangling"))
	for path, want := range map[string]string{
		"deep":            "name the input as 'deep/*'",
		"pipe":            "input pipe is a pipe",
		"packed/a.lz4":    "a format that sluice does not read",
		"packed/a.tar.gz": "a format that sluice does not read",
	} {
		_, err := List(t.Context(), new(vfs.Resolver), []string{path})
		wantError(t, err, want)
	}
	for path, culprit := range map[string]string{
		"missing": "missing", "flat,missing": "missing", "flat/z*": "flat/z*", "flat/_*": "flat/_*", "[": "[", "dangling": "dangling",
		"": "", "flat,": "",
	} {
		_, err := List(t.Context(), new(vfs.Resolver), []string{path})
		if wantError(t, err, "input "+culprit+":"); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("List(%s) = %v, want %v", path, err, fs.ErrNotExist)
		}
	}
	_, err := List(t.Context(), new(vfs.Resolver), nil)
	wantError(t, err, "has no input")
}
