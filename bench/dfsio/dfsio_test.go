package dfsio

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/blockstore/clustertest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestNoPieceIsReadTwice(t *testing.T) {
	for n := 1; n < 300; n++ {
		seen := make([]bool, n)
		for i := range n {
			seen[shuffled(i, n)] = true
		}
		if missed := slices.Index(seen, false); missed >= 0 {
			t.Fatalf("%d is not among the %d", missed, n)
		}
	}
}

func TestRun(t *testing.T) {
	client := clustertest.Start(t, clustertest.Options{Nodes: 2}).Client()
	small := func(dir string) Options {
		return Options{Dir: dir, Files: 2, Size: 1<<20 + 777, Create: blockstore.CreateOptions{Replication: 2, BlockSize: 1 << 20}}
	}
	wantEmpty := func(t *testing.T, dir string) {
		t.Helper()
		for info, err := range client.List(t.Context(), dir) {
			t.Errorf("%s holds %v, %v", dir, info, err)
		}
	}
	keep := func(t *testing.T, dir string) (first string) {
		t.Helper()
		options := small(dir)
		options.SkipRead = true
		result, err := Run(t.Context(), client, options)
		if err != nil || result.Write == nil || result.Read != nil || result.Kept != dir+"/"+KeptName {
			t.Fatalf("writing = %+v, %v", result, err)
		}
		return result.Kept + "/1-of-2-with-1049353-bytes"
	}
	wantError := func(t *testing.T, options Options, text string) {
		t.Helper()
		if _, err := Run(t.Context(), client, options); err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("Run = %v, want an error with %q", err, text)
		}
	}

	t.Run("it tells of replicas that the cluster could not store", func(t *testing.T) {
		options := small("/both")
		options.Create.Replication = 3
		r, err := Run(t.Context(), client, options)
		check(t, err)
		if r.Bytes != 2*options.Size || r.Replication != 3 || r.Replicas != 2 || r.Write.BytesPerSecond <= 0 || r.Read.BytesPerSecond <= 0 {
			t.Errorf("Run = %+v", r)
		}
		wantEmpty(t, "/both")
	})

	t.Run("phases run apart", func(t *testing.T) {
		wantError(t, Options{Dir: "/apart", SkipWrite: true}, "write phase first")
		keep(t, "/apart")
		wantError(t, Options{Dir: "/apart", Files: 1, Size: 1, Keep: true}, "an earlier run")
		for _, again := range []bool{true, false} {
			r, err := Run(t.Context(), client, Options{Dir: "/apart", SkipWrite: true, Keep: again})
			if err != nil || r.Files != 2 || r.FileBytes != small("").Size || r.Write != nil || r.Read == nil {
				t.Fatalf("reading = %+v, %v", r, err)
			}
		}
		wantEmpty(t, "/apart")
	})

	t.Run("pieces are read at random", func(t *testing.T) {
		options := small("/random")
		options.Clients, options.Random = 16, Random{Request: 4096, Reads: 300}
		if r, err := Run(t.Context(), client, options); err != nil || r.Read != nil || r.RandomRead.Requests != 300 {
			t.Fatalf("Run = %+v, %v", r, err)
		}
		options.Random.Reads = 513
		wantError(t, options, "only 512 pieces")
		wantEmpty(t, "/random")
	})

	t.Run("a changed byte fails the read", func(t *testing.T) {
		name := keep(t, "/changed")
		r, err := client.Open(t.Context(), name)
		check(t, err)
		data, err := io.ReadAll(r)
		check(t, errors.Join(err, r.Close()))
		data[300_000]++
		w, err := client.Create(t.Context(), name, blockstore.CreateOptions{Overwrite: true})
		check(t, err)
		_, err = w.Write(data)
		check(t, errors.Join(err, w.Close()))
		wantError(t, Options{Dir: "/changed", SkipWrite: true, Keep: true, Random: Random{Request: 7000}}, "differs at byte 300000")
		wantError(t, Options{Dir: "/changed", SkipWrite: true}, "differs at byte 300000")
	})

	t.Run("a short file fails the read", func(t *testing.T) {
		_, err := client.Truncate(t.Context(), keep(t, "/short"), 1<<20)
		check(t, err)
		wantError(t, Options{Dir: "/short", SkipWrite: true}, "has 1048576 bytes")
	})

	t.Run("somebody else's file is not removed", func(t *testing.T) {
		keep(t, "/foreign")
		const theirs = "/foreign/" + KeptName + "/notes"
		check(t, client.Mkdir(t.Context(), theirs, 0o755))
		wantError(t, Options{Dir: "/foreign", SkipWrite: true}, "not the benchmark's")
		_, err := client.Stat(t.Context(), theirs)
		check(t, err)
	})

	t.Run("an interrupted run leaves nothing", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			defer cancel()
			for ctx.Err() == nil {
				if s, err := client.Summary(ctx, "/interrupted"); s.Files > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
					return
				}
				time.Sleep(time.Millisecond)
			}
		}()
		if _, err := Run(ctx, client, Options{Dir: "/interrupted", Files: 2, Size: 4 << 30, Keep: true}); !errors.Is(err, context.Canceled) {
			t.Errorf("Run = %v", err)
		}
		wantEmpty(t, "/interrupted")
	})
}
