package fsck

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"path"
	"slices"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/blockstore/vfs"
)

// A Scope is a file, or a directory and all that is under it. That includes the files in
// the snapshots of its directories, but only with the blocks that have not been met before.
type Scope struct {
	Path string

	// SkipSnapshots saves listing every snapshot in full.
	SkipSnapshots bool
}

// walk shows each file in a scope to visit, with its blocks. The report that it
// returns has only the directories, and what was left out.
func walk(ctx context.Context, client *blockstore.Client, scope Scope, visit func(*blockstore.FileInfo, []blockstore.Block)) (Report, error) {
	root, err := client.Stat(ctx, scope.Path)
	if err != nil {
		return Report{}, err
	}
	w := walker{Scope: scope, client: client, visit: visit, report: Report{Path: root.Path(), Skipped: []string{}, Denied: []string{}}}
	err = w.walk(ctx, root, client.ListBlocks(ctx, root.Path()))
	return w.report, err
}

type listing = iter.Seq2[*blockstore.FileInfo, error]

type walker struct {
	Scope
	client *blockstore.Client
	visit  func(*blockstore.FileInfo, []blockstore.Block)
	report Report

	met         map[block.ID]bool // only within a snapshottable directory
	inSnapshots bool
}

func (w *walker) walk(ctx context.Context, root *blockstore.FileInfo, entries listing) error {
	if root.IsDir() && !w.inSnapshots {
		w.report.Directories++
	}
	if !root.Snapshottable() || w.SkipSnapshots || w.met != nil {
		return w.walkEntries(ctx, root.Path(), entries)
	}
	w.met = map[block.ID]bool{}
	defer func() { w.met, w.inSnapshots = nil, false }()
	if err := w.walkEntries(ctx, root.Path(), entries); err != nil {
		return err
	}
	w.inSnapshots = true
	folder := path.Join(root.Path(), blockstore.SnapshotFolder)
	return w.walkEntries(ctx, folder, w.client.ListBlocks(ctx, folder))
}

func (w *walker) visitFile(info *blockstore.FileInfo) {
	blocks := info.Blocks()
	if len(blocks) == 0 && info.Size() > 0 { // a listing keeps them from those who may not read
		w.report.Denied = append(w.report.Denied, info.Path())
	}
	if w.inSnapshots {
		if blocks = slices.DeleteFunc(blocks, func(b blockstore.Block) bool { return w.met[b.ID] }); len(blocks) == 0 {
			return
		}
	}
	if w.met != nil {
		for _, b := range blocks {
			w.met[b.ID] = true
		}
	}
	w.visit(info, blocks)
}

func (w *walker) walkEntries(ctx context.Context, dir string, entries listing) error {
	below := func(info *blockstore.FileInfo) listing {
		if !info.IsDir() {
			return nil
		}
		return w.client.ListBlocks(ctx, info.Path())
	}
	for branch, err := range vfs.Branches(entries, below) {
		switch info := branch.Entry; {
		case errors.Is(err, fs.ErrNotExist): // removed meanwhile
		case errors.Is(err, fs.ErrPermission):
			w.report.Skipped = append(w.report.Skipped, dir)
		case err != nil:
			return err
		case info.IsDir():
			if err := w.walk(ctx, info, branch.Below); err != nil {
				return err
			}
		default:
			w.visitFile(info)
		}
	}
	return nil
}
