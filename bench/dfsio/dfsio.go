// Package dfsio measures how fast a cluster streams large files, as Hadoop's
// TestDFSIO does, but from one process, or reads pieces of them at random. It works
// with sluice and with HDFS.
//
// A write counts once its file is closed and durable, and a read compares every
// byte. Rates count each byte once, however many replicas it has.
package dfsio

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"time"

	"github.com/sluice/sluice/bench/internal/trial"
	"github.com/sluice/sluice/blockstore"
)

const (
	// MaxFiles bounds the streams, each of which holds sockets and buffers.
	MaxFiles = 1024

	// KeptName is the directory, under [Options.Dir], of files that outlast a run.
	KeptName = "sluice-dfsio"

	// A file's name tells a later run what to expect.
	nameFormat = "%d-of-%d-with-%d-bytes"

	reportPatience = 2 * time.Second
)

// Options configures [Run].
type Options struct {
	// Dir is where the run makes its own directory. Empty means the user's home.
	Dir string

	// Files of Size bytes each are streamed at once.
	Files int
	Size  int64

	// Clients is how many reads are in flight. Zero means one for each file.
	Clients int

	// Random, unless it is zero, takes the place of streaming the files back.
	Random Random

	// Create sets their replication, block size and checksum.
	Create blockstore.CreateOptions

	// SkipWrite reads the files that an earlier run kept, whatever Files and Size say.
	SkipWrite bool

	// SkipRead only writes, and implies Keep.
	SkipRead bool

	// Keep leaves the files in place if the run succeeds.
	Keep bool
}

// Validate returns an error if [Run] would refuse o.
func (o Options) Validate() error {
	if !o.SkipWrite && (o.Files < 1 || o.Files > MaxFiles || o.Size < 1 || o.Size > 1<<50) {
		return fmt.Errorf("a run takes 1 to %d files, of 1 byte to 1 PiB each", MaxFiles)
	}
	if o.Clients < 0 || o.Clients > MaxFiles {
		return fmt.Errorf("a run takes 1 to %d clients", MaxFiles)
	}
	return o.Random.validate()
}

// A Result is what a run measured.
type Result struct {
	URI         string `json:"uri"`
	Files       int    `json:"files"`
	FileBytes   int64  `json:"file_bytes"`
	Bytes       int64  `json:"bytes"`
	Replication int    `json:"replication"` // as asked for
	Replicas    int    `json:"replicas"`    // the fewest that any block has
	Write       *Phase `json:"write,omitempty"`
	Read        *Phase `json:"read,omitempty"`
	RandomRead  *Phase `json:"random_read,omitempty"`
	Kept        string `json:"kept,omitempty"` // the directory, if it is still there
}

// A Phase is the writing or the reading of all files.
type Phase struct {
	trial.Cost
	BytesPerSecond float64 `json:"bytes_per_s"`

	// Requests are the random reads, or else the files.
	Requests          int     `json:"requests"`
	RequestsPerSecond float64 `json:"requests_per_s"`
}

func newPhase(cost trial.Cost, requests int, size int64) *Phase {
	rate := float64(requests) / cost.Seconds
	return &Phase{cost, rate * float64(size), requests, rate}
}

type run struct {
	client *blockstore.Client
	dir    string
	Options
}

// Run writes files and reads them back. Unless told to keep them, it removes
// them, also when it fails or ctx ends.
func Run(ctx context.Context, client *blockstore.Client, options Options) (result Result, err error) {
	if err := options.Validate(); err != nil {
		return Result{}, err
	}
	r := run{client, client.Abs(path.Join(options.Dir, KeptName)), options}
	r.Keep = r.Keep || r.SkipRead
	if err := r.claimDir(ctx); err != nil {
		return Result{}, err
	}
	defer func() {
		if r.Keep && (err == nil || r.SkipWrite) {
			result.Kept = r.dir
		} else {
			err = errors.Join(err, trial.RemoveDir(ctx, client, r.dir))
		}
	}()
	result = Result{URI: client.URI(), Files: r.Files, FileBytes: r.Size, Bytes: int64(r.Files) * r.Size}
	if !r.SkipWrite {
		write := func(ctx context.Context, i int) error { return r.file(i).Write(ctx, client, r.Create) }
		if result.Write, err = r.time(ctx, r.Files, write); err != nil {
			return Result{}, err
		}
	}
	if result.Replication, result.Replicas, err = r.countReplicas(ctx); err != nil {
		return Result{}, err
	}
	switch clients := cmp.Or(r.Clients, r.Files); {
	case r.SkipRead:
	case r.Random == Random{}:
		result.Read, err = r.time(ctx, clients, func(ctx context.Context, i int) error { return r.file(i).Verify(ctx, client) })
	default:
		ctx, closeFiles := context.WithCancel(ctx)
		defer closeFiles()
		result.RandomRead, err = r.Random.Time(ctx, r.set(), clients, func(name string) (io.ReaderAt, error) { return client.Open(ctx, name) })
	}
	return result, err
}

// A Set is the files of one run.
type Set struct {
	Dir   string
	Files int
	Size  int64
}

func (s Set) file(i int) trial.File {
	return trial.File{Name: path.Join(s.Dir, fmt.Sprintf(nameFormat, i+1, s.Files, s.Size)), Number: i, Size: s.Size}
}

func (r *run) set() Set              { return Set{r.dir, r.Files, r.Size} }
func (r *run) file(i int) trial.File { return r.set().file(i) }

// claimDir makes the run's directory, or checks that a kept one is a run's.
func (r *run) claimDir(ctx context.Context) error {
	if r.SkipWrite {
		return r.findKept(ctx)
	}
	if !r.Keep {
		r.dir += "-" + rand.Text()[:8]
	}
	err := trial.MakeDir(ctx, r.client, r.dir)
	if errors.Is(err, fs.ErrExist) {
		err = fmt.Errorf("%w; if an earlier run kept it, run the read phase or remove it", err)
	}
	return err
}

// findKept sets Files and Size from the names in the kept directory.
func (r *run) findKept(ctx context.Context) error {
	found := 0
	for info, err := range r.client.List(ctx, r.dir) {
		if errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%w; run the write phase first", err)
		} else if err != nil {
			return err
		}
		var number int
		_, err = fmt.Sscanf(info.Name(), nameFormat, &number, &r.Files, &r.Size)
		if err != nil || info.IsDir() || r.file(number-1).Name != info.Path() {
			return fmt.Errorf("%s is not the benchmark's; move it away", info.Path())
		}
		found++
	}
	if found == 0 || found != r.Files || found > MaxFiles {
		return fmt.Errorf("%s does not hold the files of one whole run; remove it and write again", r.dir)
	}
	return nil
}

func (r *run) time(ctx context.Context, clients int, stream func(context.Context, int) error) (*Phase, error) {
	cost, err := trial.Time(ctx, clients, r.Files, stream)
	return newPhase(cost, r.Files, r.Size), err
}

// countReplicas exposes a cluster that stored fewer copies than were asked for,
// and so had less to do. HDFS closes a file once one replica of each block is
// reported, so the others are given a moment.
func (r *run) countReplicas(ctx context.Context) (wanted, fewest int, err error) {
	for deadline := time.Now().Add(reportPatience); ; time.Sleep(10 * time.Millisecond) {
		if wanted, fewest, err = r.reportedReplicas(ctx); err != nil || fewest == wanted || time.Now().After(deadline) {
			return wanted, fewest, err
		}
	}
}

func (r *run) reportedReplicas(ctx context.Context) (wanted, fewest int, err error) {
	for info, err := range r.client.ListBlocks(ctx, r.dir) {
		if err != nil {
			return 0, 0, err
		}
		if wanted == 0 {
			wanted, fewest = info.Replication(), info.Replication()
		}
		for _, block := range info.Blocks() {
			fewest = min(fewest, len(block.Nodes))
		}
	}
	return wanted, fewest, nil
}
