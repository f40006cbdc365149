// Package nnbench measures how many operations on small files a cluster does in
// a second. It works with sluice and with HDFS.
//
// The threads share one client, and so one connection to the NameNode, as those
// of a Java process do. Each waits for its operation before it starts the next.
package nnbench

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path"
	"strconv"

	"github.com/sluice/sluice/bench/internal/trial"
	"github.com/sluice/sluice/blockstore"
)

const (
	// MaxThreads is as many calls as a connection has in flight.
	MaxThreads = 1024

	// MaxFiles keeps the run's directory within HDFS's limit on entries.
	MaxFiles = 1_000_000_000

	filesPerDir = 1000
)

// Options configures [Run].
type Options struct {
	// Dir is where the run makes its own directory. Empty means the user's home.
	Dir string

	Threads int

	// Files is how many empty files go through the phases create, stat, rename
	// and delete. Zero skips those.
	Files int

	// SmallFiles of SmallSize bytes go through the phases write and read. Zero
	// skips those.
	SmallFiles int
	SmallSize  int64

	// Create sets the files' replication and checksum.
	Create blockstore.CreateOptions
}

// Validate returns an error if [Run] would refuse o.
func (o Options) Validate() error {
	switch {
	case o.Threads < 1 || o.Threads > MaxThreads:
		return fmt.Errorf("a run takes 1 to %d threads", MaxThreads)
	case o.Files < 0 || o.SmallFiles < 0 || max(o.Files, o.SmallFiles) > MaxFiles:
		return fmt.Errorf("a run takes at most %d files", MaxFiles)
	case o.SmallFiles > 0 && o.SmallSize < 1:
		return errors.New("a small file needs at least one byte")
	}
	return nil
}

// A Result is what a run measured.
type Result struct {
	URI        string  `json:"uri"`
	Threads    int     `json:"threads"`
	SmallBytes int64   `json:"small_file_bytes"`
	Phases     []Phase `json:"phases"`
}

// A Phase is one operation, done once to each file. A create includes the
// close, a write is durable, and a read compares every byte.
type Phase struct {
	Name  string `json:"name"`
	Files int    `json:"files"`
	trial.Cost
	PerSecond float64 `json:"per_s"`
}

type step struct {
	name  string
	files int
	do    func(ctx context.Context, i int) error
}

// Run runs the phases in turn. It removes its files, also when it fails or ctx ends.
func Run(ctx context.Context, client *blockstore.Client, options Options) (result Result, err error) {
	if err := options.Validate(); err != nil {
		return Result{}, err
	}
	root := client.Abs(path.Join(options.Dir, "sluice-nnbench-"+rand.Text()[:8]))
	if err := trial.MakeDir(ctx, client, root); err != nil {
		return Result{}, err
	}
	defer func() { err = errors.Join(err, trial.RemoveDir(ctx, client, root)) }()

	dirs := make([]string, (max(options.Files, options.SmallFiles)+filesPerDir-1)/filesPerDir)
	_, err = trial.Time(ctx, options.Threads, len(dirs), func(ctx context.Context, i int) error {
		dirs[i] = root + "/d" + strconv.Itoa(i)
		return client.Mkdir(ctx, dirs[i], 0o755)
	})
	if err != nil {
		return Result{}, err
	}
	result = Result{URI: client.URI(), Threads: options.Threads, SmallBytes: options.SmallSize}
	for _, s := range steps(client, dirs, options) {
		if s.files == 0 {
			continue
		}
		cost, err := trial.Time(ctx, options.Threads, s.files, s.do)
		if err != nil {
			return Result{}, err
		}
		result.Phases = append(result.Phases, Phase{s.name, s.files, cost, float64(s.files) / cost.Seconds})
	}
	return result, nil
}

func steps(client *blockstore.Client, dirs []string, o Options) []step {
	name := func(prefix string, i int) string { return dirs[i%len(dirs)] + "/" + prefix + strconv.Itoa(i) }
	small := func(i int) trial.File { return trial.File{Name: name("s", i), Number: i, Size: o.SmallSize} }
	return []step{
		{"create", o.Files, func(ctx context.Context, i int) error {
			return trial.File{Name: name("f", i)}.Write(ctx, client, o.Create)
		}},
		{"stat", o.Files, func(ctx context.Context, i int) error {
			_, err := client.Stat(ctx, name("f", i))
			return err
		}},
		{"rename", o.Files, func(ctx context.Context, i int) error { return client.Rename(ctx, name("f", i), name("r", i)) }},
		{"delete", o.Files, func(ctx context.Context, i int) error { return client.Remove(ctx, name("r", i)) }},
		{"write", o.SmallFiles, func(ctx context.Context, i int) error { return small(i).Write(ctx, client, o.Create) }},
		{"read", o.SmallFiles, func(ctx context.Context, i int) error { return small(i).Verify(ctx, client) }},
	}
}
