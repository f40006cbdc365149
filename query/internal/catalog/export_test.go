package catalog

import "github.com/sluice/sluice/blockstore/vfs"

const MaxPinned = maxPinned

// Through returns the same catalog, whose calls go to the file systems that wrap returns.
func (c *Catalog) Through(wrap func(vfs.FileSystem) vfs.FileSystem) *Catalog {
	return &Catalog{c.resolver, c.warehouse, func(p vfs.Path) vfs.FileSystem { return wrap(p.FS) }}
}
