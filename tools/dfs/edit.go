package dfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/blockstore/vfs"
)

func appendToFile(c *command, args []string) error {
	if len(args) < 2 {
		return errors.New("missing destination argument")
	}
	operands := args[:len(args)-1]
	if len(operands) > 1 && slices.Contains(operands, "-") {
		return errors.New("stdin (-) must be the sole input argument when present")
	}
	target, err := c.destination(args[len(args)-1], remote)
	if err != nil {
		return err
	}
	// A mistake in any source must be found before the first is appended.
	sources, err := c.localSources(operands)
	if err != nil {
		return err
	}
	for _, source := range sources {
		if err := cmp.Or(source.needExisting(), source.needFile(), distinct(source, target)); err != nil {
			return err
		}
	}

	t := c.newTransfer(sources)
	defer t.close()
	w, err := c.openAppend(t.lingering, target)
	if err != nil {
		return err
	}
	for ; err == nil && len(sources) > 0; sources = sources[1:] {
		t.progress.expect(sources[0].info.Size)
		err = t.send(w, sources[0])
	}
	// What was appended stays, and closing lets the next writer in at once.
	return cmp.Or(err, w.Close())
}

func (c *command) openAppend(ctx context.Context, it item) (vfs.Writer, error) {
	switch {
	case !it.exists:
		return c.create(ctx, it, blockstore.CreateOptions{Mode: newFileMode})
	case it.IsLocal():
		return openLocal(it.Name, os.O_APPEND, 0)
	case c.flags.has("n"):
		return it.client().AppendBlock(ctx, it.Name)
	}
	return it.client().Append(ctx, it.Name)
}

func truncate(c *command, args []string) error {
	length, err := strconv.ParseInt(args[0], 10, 64)
	if err != nil || length < 0 {
		return usagef("the length must be a number of bytes, not %q", args[0])
	}
	truncated := func(it item) error { return c.printf("Truncated %s to length: %d", it, length) }
	var pending []item
	err = c.eachExisting(args[1:], func(it item) error {
		if err := it.needFile(); err != nil {
			return err
		}
		if length > it.info.Size {
			return usagef("Cannot truncate to a larger file size. Current size: %d, truncate size: %d.", it.info.Size, length)
		}
		switch done, err := c.cut(it, length); {
		case err != nil:
			return err
		case done:
			return truncated(it)
		case c.flags.has("w"):
			pending = append(pending, it)
			return nil
		}
		return c.printf("Truncating %s to length: %d. Wait for block recovery to complete before further updating this file.", it, length)
	})
	for ; err == nil && len(pending) > 0; pending = pending[1:] {
		it := pending[0]
		if err = cmp.Or(c.printf("Waiting for %s ...", it), c.flush(), it.client().WaitClosed(c.ctx, it.Name)); err == nil {
			err = truncated(it)
		}
	}
	return err
}

func (c *command) cut(it item, length int64) (done bool, err error) {
	if it.IsLocal() {
		return true, os.Truncate(it.Name, length)
	}
	return it.client().Truncate(c.ctx, it.Name, length)
}

//nolint:staticcheck,revive // the errors are Hadoop's sentences
func concat(c *command, operands []string) error {
	files, err := c.collect(operands)
	switch {
	case err != nil || c.failed.Load():
		return err
	case len(files) < 3:
		return errors.New("The number of source paths is less than 2. <target path> <src path> <src path> ...")
	case !files[0].exists || files[0].isDir():
		return fmt.Errorf("Target path %s does not exist or is not file.", files[0].URI())
	}
	target, sources := files[0], []string{}
	client, err := target.needCluster()
	if err != nil {
		return err
	}
	for _, source := range files[1:] {
		switch {
		case !source.exists || source.isDir():
			return fmt.Errorf("%s does not exist or is not file.", source.URI())
		case source.FS != target.FS:
			return source.error(otherFileSystem)
		}
		sources = append(sources, source.Name)
	}
	return client.Concat(c.ctx, target.Name, sources...)
}
