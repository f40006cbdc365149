// Package mount shows a cluster's files to the programs on this host, through FUSE.
//
// A file can only grow at its end, as in HDFS. Bytes are durable once close or
// fsync has succeeded. An open file keeps to the version that it was opened at,
// and to what is appended to that. Other clients' changes show within a second.
//
// Files bypass the page cache, which would reorder writes, report their errors
// late, and share pages between readers of different versions. So this package
// reads ahead itself, and the kernel sends each file's writes one by one, in order.
//
// Requests run concurrently. Locks are taken in the order of a reader's, a
// file's, fileSystem.renaming and the tree's. A signal does not interrupt a
// request, which the client's timeout bounds.
package mount

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/sluice/sluice/blockstore"
)

const (
	// staleness is how long an answer of the NameNode's is used.
	staleness = time.Second

	// requestSize is the most that the kernel reads or writes at once. It is also
	// st_blksize, by which cp and cat size their buffers.
	requestSize = 1 << 20
)

// Options configures [Start].
type Options struct {
	// Root is the cluster's directory to show. Empty means /.
	Root string

	ReadOnly bool

	// Logger is told why a call failed, where its errno does not say. Nil discards that.
	Logger *slog.Logger
}

// A Mount serves one directory of this host.
type Mount struct {
	dir    string
	device uint64
	fs     *fileSystem
	served chan struct{}
}

// A fileSystem answers the kernel's requests.
type fileSystem struct {
	fuse.RawFileSystem // ENOSYS for the rest, upon which the kernel stops asking

	ctx     context.Context
	client  *blockstore.Client
	log     *slog.Logger
	server  *fuse.Server
	tree    *tree
	owners  *owners
	handles table[handle]
	dirs    table[listing]
	streams chan struct{} // holds a token for each reader that is read ahead of
	stopped atomic.Bool

	renaming sync.RWMutex // shared by whoever uses a node's path
}

// Start mounts a cluster on an empty directory, which only this process's user can
// then enter. It acts as the client's user until [Mount.Close], whatever becomes of ctx.
func Start(ctx context.Context, client *blockstore.Client, dir string, options Options) (*Mount, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(Available(), checkMountPoint(dir)); err != nil {
		return nil, err
	}
	root, err := client.Stat(ctx, cmp.Or(options.Root, "/"))
	if err != nil {
		return nil, err
	} else if !root.IsDir() {
		return nil, fmt.Errorf("%s is a file; only a directory can be mounted", root.Path())
	}
	fs := &fileSystem{
		RawFileSystem: fuse.NewDefaultRawFileSystem(),
		ctx:           context.WithoutCancel(ctx), client: client, log: cmp.Or(options.Logger, slog.New(slog.DiscardHandler)),
		tree: newTree(root.Path()), owners: newOwners(client.User()), streams: make(chan struct{}, maxStreams),
	}
	settings := &fuse.MountOptions{
		Name: "sluice", FsName: client.URI() + root.Path(), MaxWrite: requestSize, MaxBackground: 12,
		DirectMountStrict: fusermount() == "", DisableSplice: true, Logger: slog.NewLogLogger(fs.log.Handler(), slog.LevelWarn),
		DisableXAttrs:     true,               // or ls -l would ask twice for each file
		ExtraCapabilities: fuse.CAP_DONT_MASK, // a default ACL overrules the umask
	}
	if options.ReadOnly {
		// Elsewhere a shared mapping could be written to, with nobody to tell of the failure.
		settings.ExtraCapabilities |= fuse.CAP_DIRECT_IO_ALLOW_MMAP
		settings.Options = []string{"ro"}
	}
	if fs.server, err = fuse.NewServer(fs, dir, settings); err != nil {
		return nil, mountError(dir, err)
	}
	m := &Mount{dir: dir, device: deviceOf(dir), fs: fs, served: make(chan struct{})}
	go func() {
		defer close(m.served)
		fs.server.Serve()
	}()
	if err := fs.server.WaitMount(); err != nil {
		return nil, errors.Join(fmt.Errorf("mount %s: %w", dir, err), m.Close())
	}
	return m, nil
}

// Done is closed once the kernel has let go of the mount, as after 'fusermount3 -u'.
func (m *Mount) Done() <-chan struct{} { return m.served }

// Close unmounts, even if programs are using the mount. It makes what they have
// written durable and closes those files; further writes fail.
func (m *Mount) Close() (err error) {
	select {
	case <-m.served:
	default:
		err = detach(m.dir, m.device)
	}
	m.fs.stopped.Store(true)
	for _, h := range m.fs.handles.all() {
		err = errors.Join(err, h.file.finish())
	}
	return err
}

func (fs *fileSystem) StatFs(_ <-chan struct{}, _ *fuse.InHeader, out *fuse.StatfsOut) fuse.Status {
	space, err := fs.client.Space(fs.ctx)
	unit := uint64(os.Getpagesize())
	*out = fuse.StatfsOut{
		Bsize: requestSize, Frsize: uint32(unit), NameLen: maxName,
		Blocks: uint64(space.Capacity) / unit, Bfree: uint64(max(space.Capacity-space.Used, space.Free)) / unit,
		Bavail: uint64(space.Free) / unit,
	}
	return fs.status(err)
}
