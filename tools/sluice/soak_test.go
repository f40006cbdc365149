package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/sluice/sluice/blockstore"
)

var (
	soakTime  = flag.Duration("soak", 0, "how long TestSoak injects faults")
	soakSeed  = flag.Uint64("soak.seed", 0, "of TestSoak's choices, though not of their timing; 0 draws one")
	soakFlags = flag.String("soak.cluster", "--nodes 4 --disks 2 --disk-size 24MiB", "the flags of TestSoak's 'cluster start'")
)

// TestSoak writes, appends, truncates and reads on nearly full disks, while
// daemons are killed and paused. Any call may fail, but none may return wrong
// bytes or lose promised ones, and afterwards the cluster must heal.
func TestSoak(t *testing.T) {
	if *soakTime == 0 {
		t.Skip("takes minutes; run it with -soak 2m")
	}
	seed := cmp.Or(*soakSeed, rand.Uint64())
	c := startCluster(t, *soakFlags)
	t.Logf("seed %d, on %s", seed, c.status().URI)

	var group sync.WaitGroup
	defer group.Wait()
	busy, stop := context.WithTimeout(t.Context(), *soakTime)
	defer stop()
	files := make([]*soakFile, 8)
	for i := range files {
		f := &soakFile{t: t, client: c.client(), name: fmt.Sprint("soak/", i), random: rand.New(rand.NewPCG(seed, uint64(i)))}
		files[i] = f
		group.Go(func() {
			for busy.Err() == nil && !t.Failed() {
				f.change()
				f.audit()
			}
		})
	}
	for random := rand.New(rand.NewPCG(seed, seed)); busy.Err() == nil && !t.Failed(); {
		c.disturb(random)
	}
	group.Wait()

	for _, f := range files {
		t.Logf("%s: %d changes, of which %d failed", f.name, f.changes, f.failures)
		f.audit()
	}
	if t.Failed() {
		t.Fatal(c.output("fsck --blocks"))
	}
	check(t, files[0].client.RemoveAll(t.Context(), files[0].name)) // room for repairs
	eventually(t, "every block repaired", func() bool {
		return strings.Contains(strings.ReplaceAll(c.output("fsck --json"), " ", ""), `"under_replicated":0`)
	})
	c.output("dfs -rm -r -skipTrash soak")
	eventually(t, "all space given back", func() bool {
		space, err := files[0].client.Space(t.Context())
		return err == nil && space.Used == 0
	})
}

// disturb kills or pauses a daemon, or now and then all, and brings them back.
func (c cluster) disturb(random *rand.Rand) {
	pause := func() { time.Sleep(time.Duration(random.Int64N(int64(time.Second)))) }
	pause()
	daemons := c.status().daemons()
	victim := daemons[random.IntN(len(daemons))]
	switch dice := random.IntN(12); {
	case dice == 0:
		c.kill(daemons...)
	case dice < 4:
		check(c.t, syscall.Kill(victim.PID, syscall.SIGSTOP))
		pause()
		check(c.t, syscall.Kill(victim.PID, syscall.SIGCONT))
	default:
		c.kill(victim)
		pause()
	}
	c.up("")
}

// A soakFile is a file, and what it may hold: a prefix of data, of at least promised bytes.
type soakFile struct {
	t      *testing.T
	client *blockstore.Client
	name   string
	random *rand.Rand

	data     []byte
	promised int
	exists   bool

	changes, failures int
}

func (f *soakFile) change() {
	ctx := f.t.Context()
	var err error
	switch dice := f.random.IntN(8); {
	case !f.exists:
		err = f.write(f.client.Create(ctx, f.name, blockstore.CreateOptions{BlockSize: testBlock << f.random.IntN(2), Overwrite: true}))
	case dice == 0 || len(f.data) > 8*testBlock:
		f.insist("remove", func(ctx context.Context) error { return f.client.RemoveAll(ctx, f.name) })
		f.data, f.promised, f.exists = nil, 0, false
	case dice < 3:
		f.promised = len(f.data) - f.random.IntN(min(len(f.data), 2*testBlock)+1)
		if _, err = f.client.Truncate(ctx, f.name, int64(f.promised)); err == nil {
			f.data = f.data[:f.promised]
			f.insist("finish truncating", func(ctx context.Context) error { return f.client.WaitClosed(ctx, f.name) })
		}
	default:
		err = f.write(f.client.Append(ctx, f.name))
	}
	if f.changes++; err != nil {
		f.failures++
		f.t.Log(err)
	}
}

func (f *soakFile) write(w *blockstore.Writer, err error) error {
	if err != nil {
		return err
	}
	defer w.Abort()
	f.exists = true
	for range f.random.IntN(8) {
		piece := content(fmt.Sprint(f.random.Uint64()), 1+f.random.IntN(1<<(9+4*f.random.IntN(4))))
		f.data = append(f.data, piece...)
		if _, err := w.Write(piece); err != nil {
			return err
		}
		switch f.random.IntN(3) {
		case 0:
			err = w.Flush()
		case 1:
			if err = w.Sync(); err == nil {
				f.promised = len(f.data)
			}
		}
		if err != nil {
			return err
		}
		if f.random.IntN(4) == 0 {
			if got, err := f.client.ReadFile(f.t.Context(), f.name); err == nil {
				f.compare("while open", got)
			}
		}
	}
	if f.random.IntN(5) == 0 {
		return nil // as if the writer had died
	}
	if err = w.Close(); err == nil {
		f.promised = len(f.data)
	}
	return err
}

// audit closes the file, and holds it to what it then has.
func (f *soakFile) audit() {
	if !f.exists {
		return
	}
	f.insist("recover", func(ctx context.Context) error { return f.client.RecoverLease(ctx, f.name) })
	f.insist("read", func(ctx context.Context) error {
		got, err := f.client.ReadFile(ctx, f.name)
		if err == nil {
			f.compare("once closed", got)
			f.data, f.promised = slices.Clip(got), len(got)
		}
		return err
	})
}

func (f *soakFile) compare(when string, got []byte) {
	if right := bytes.HasPrefix(f.data, got); !right || len(got) < f.promised {
		f.t.Errorf("%s has %d bytes %s, of %d promised and %d written; they are right: %v", f.name, len(got), when, f.promised, len(f.data), right)
	}
}

func (f *soakFile) insist(what string, try func(context.Context) error) {
	ctx, cancel := context.WithTimeout(f.t.Context(), time.Minute)
	defer cancel()
	var last error
	for err := try(ctx); err != nil; err = try(ctx) {
		if ctx.Err() != nil {
			f.t.Errorf("cannot %s %s: %v", what, f.name, errors.Join(last, err))
			return
		}
		last = err
		time.Sleep(100 * time.Millisecond)
	}
}
