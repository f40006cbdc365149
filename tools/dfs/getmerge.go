package dfs

import (
	"cmp"
	"errors"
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
	if target.isStream {
		return c.merge(c.stdout(), sources)
	}

	t := c.newTransfer(sources)
	defer t.close()
	t.progress.expect(totalSize(sources))
	dir := item{Path: target.Dir()}
	if err := c.makeDir(dir, fs.ModePerm); err != nil {
		return err
	}
	err = t.publish(target, blockstore.CreateOptions{Mode: newFileMode}, func(w vfs.Writer) error {
		return c.merge(meteredWriter{c.ctx, w, &t.progress.bytes}, sources)
	})
	if err != nil {
		return err
	}
	t.sweep(dir)
	return dir.SyncDir()
}

// merge writes the sources to w, up to the first that fails.
func (c *command) merge(w io.Writer, sources []item) (err error) {
	for i := 0; err == nil && i < len(sources); i++ {
		err = c.overlap(func() outcome {
			write := c.fetch(w, sources[i])
			return func() error {
				err := write()
				if err == nil && c.flags.has("nl") {
					_, err = io.WriteString(w, "\n")
				}
				if err != nil {
					return fatal{err}
				}
				return nil
			}
		})
	}
	err = cmp.Or(err, c.settle())
	if ended, ok := errors.AsType[fatal](err); ok {
		return ended.error
	}
	return err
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
