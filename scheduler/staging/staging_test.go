package staging_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/sluice/sluice/blockstore/vfs"
	"github.com/sluice/sluice/scheduler/staging"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func begin(t *testing.T, target string) *staging.Dir {
	t.Helper()
	dir, err := staging.Begin(t.Context(), vfs.LocalPath(target))
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir.Path.Name, "part"), []byte("data"), 0o666))
	return dir
}

func expect(t *testing.T, dir string, want ...string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	var got []string
	for _, entry := range entries {
		got = append(got, entry.Name())
	}
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Fatalf("%s holds %q, want %q", dir, got, want)
	}
}

func TestOutputAppearsOnlyWhenPublished(t *testing.T) {
	parent := filepath.Join(t.TempDir(), "new", "parent")
	must(t, begin(t, parent+"/out/").Close())
	expect(t, parent)

	dir := begin(t, parent+"/out/")
	expect(t, parent, filepath.Base(dir.Path.Name))
	must(t, errors.Join(dir.Publish(t.Context()), dir.Close()))
	expect(t, parent, "out")
	expect(t, parent+"/out", "_SUCCESS", "part")
}

func TestAnExistingTargetIsNeverReplaced(t *testing.T) {
	target := filepath.Join(t.TempDir(), "out")
	dir := begin(t, target)
	must(t, os.Mkdir(target, 0o777)) // which a plain rename would replace
	_, again := staging.Begin(t.Context(), vfs.LocalPath(target))
	if late := dir.Publish(t.Context()); !errors.Is(late, fs.ErrExist) || !errors.Is(again, fs.ErrExist) {
		t.Fatalf("Publish = %v and Begin = %v, want %v", late, again, fs.ErrExist)
	}
	must(t, dir.Close())
	expect(t, target)
}

func TestOnlyTheLeftoversOfDeadRunsAreSwept(t *testing.T) {
	parent, elsewhere := t.TempDir(), t.TempDir()
	must(t, os.WriteFile(filepath.Join(elsewhere, "precious"), nil, 0o666))
	must(t, os.Symlink(elsewhere, filepath.Join(parent, ".sluice-staging-link")))
	must(t, os.Mkdir(filepath.Join(parent, ".other"), 0o777))
	live := begin(t, filepath.Join(parent, "live"))
	dead := filepath.Join(parent, ".sluice-staging-dead")
	must(t, errors.Join(os.Mkdir(dead, 0o777), os.WriteFile(filepath.Join(dead, "part"), nil, 0o666)))

	must(t, begin(t, filepath.Join(parent, "next")).Close())
	expect(t, parent, ".other", ".sluice-staging-link", filepath.Base(live.Path.Name))
	expect(t, elsewhere, "precious")
	must(t, errors.Join(live.Publish(t.Context()), live.Close()))
}
