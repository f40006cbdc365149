package dfs

import (
	"io"
	"io/fs"
	"slices"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/blockstore/vfs"
)

func getmerge(c *command, args []string) error {
	operands, last := splitDestination(args)
	target, err := c.destination(last, local)
	if err != nil {
		return err
	}
	if err := target.needFile(); err != nil {
		return err
	}
	sources, err := c.mergeSources(operands)
	if err != nil || c.failed.Load() { // a part is missing, so the whole would be wrong
		return err
	}
	merge := func(w io.Writer) error {
		for _, source := range sources {
			err := c.reading(source, func(file vfs.File) error {
				_, err := file.WriteTo(w)
				return err
			})
			if err == nil && c.flags.has("nl") {
				_, err = io.WriteString(w, "\n")
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	if target.isStream {
		return merge(c.stdout())
	}

	t := c.newTransfer(sources)
	defer t.close()
	t.progress.expect(totalSize(sources))
	dir := item{Path: target.Dir()}
	if err := c.makeDir(dir, fs.ModePerm); err != nil {
		return err
	}
	err = t.publish(target, blockstore.CreateOptions{Mode: newFileMode}, func(w vfs.Writer) error {
		return merge(meteredWriter{c.ctx, w, &t.progress.bytes})
	})
	if err != nil {
		return err
	}
	return syncDir(dir)
}

// mergeSources returns the files that are named, or are in directories that are.
func (c *command) mergeSources(operands []string) (sources []item, err error) {
	err = c.eachExisting(operands, func(it item) error {
		if !it.isDir() {
			sources = append(sources, it)
			return nil
		}
		return c.eachEntry(it, func(entry item) error {
			entry, err := c.follow(entry)
			sources = append(sources, entry)
			return err
		})
	})
	return slices.DeleteFunc(sources, func(it item) bool {
		return it.isDir() || it.info.Size == 0 && c.flags.has("skip-empty-file")
	}), err
}

func totalSize(files []item) (size int64) {
	for _, it := range files {
		size += it.info.Size
	}
	return size
}
