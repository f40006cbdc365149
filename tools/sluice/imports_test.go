package main

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/sluice/sluice/"

// imports returns what each package of the module imports on any platform,
// outside its tests.
func imports(t *testing.T) map[string][]string {
	t.Helper()
	const root = "../.."
	found := map[string][]string{}
	check(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name() == "testdata" || name == "vendor" || entry.Name()[0] == '.'):
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path.Join(root, name), nil, parser.ImportsOnly)
		check(t, err)
		for _, spec := range file.Imports {
			imported, err := strconv.Unquote(spec.Path.Value)
			check(t, err)
			found[path.Dir(name)] = append(found[path.Dir(name)], imported)
		}
		return nil
	}))
	if !slices.Contains(found["tools/sluice"], module+"tools/cli") {
		t.Fatalf("the module's source is not in %s", root)
	}
	return found
}

func TestImportsPointOneWay(t *testing.T) {
	heights := map[string]int{"tools": 7, "bench": 6, "query": 6, "mapreduce": 5, "scheduler": 4, "shuffle": 3, "blockstore": 2, "net": 1}
	for pkg, all := range imports(t) {
		from, _, _ := strings.Cut(pkg, "/")
		if heights[from] == 0 {
			t.Errorf("%s is in no layer; add %s to this test", pkg, from)
		}
		for _, imported := range all {
			inside, ours := strings.CutPrefix(imported, module)
			if to, _, _ := strings.Cut(inside, "/"); ours && to != from && heights[to] >= heights[from] {
				t.Errorf("%s imports %s, which is not in a lower layer", pkg, inside)
			}
		}
	}
}

func TestStateMachinesImportNoIO(t *testing.T) {
	// None of these reaches a file or a socket by itself, and time is here for its types.
	pure := []string{
		"bytes", "cmp", "container/heap", "encoding/binary", "errors", "fmt", "hash/crc32", "hash/maphash", "io", "io/fs", "iter", "maps", "math", "math/bits",
		"net/netip", "reflect", "slices", "sort", "strconv", "strings", "sync", "time", "unicode/utf8", "github.com/RoaringBitmap/roaring/v2", "github.com/dustin/go-humanize",
	}
	machines := []string{"scheduler/dag", "scheduler/resources", "blockstore/acl", "blockstore/block", "blockstore/namespace", "blockstore/namespace/internal/paged", "blockstore/placement"}
	all := imports(t)
	for _, pkg := range machines {
		if len(all[pkg]) == 0 {
			t.Errorf("there is no package %s", pkg)
		}
		for _, imported := range all[pkg] {
			if !slices.Contains(pure, imported) && !slices.Contains(machines, strings.TrimPrefix(imported, module)) {
				t.Errorf("%s imports %s, which is not known to be free of I/O", pkg, imported)
			}
		}
	}
}
