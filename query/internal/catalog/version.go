package catalog

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"
	"syscall"
	"time"

	"github.com/sluice/sluice/blockstore/clock"
	"github.com/sluice/sluice/blockstore/vfs"
)

// An entry's directory holds one directory, the head, whose name is the present version's
// ID and its state. The version's record is in there:
//
//	WAREHOUSE/.NAME.table/ID.STATE/ID.json
//
// No ID is used twice and a version's states never repeat, so renaming the head is a
// compare-and-swap: it fails for all but the first who tries it.
const (
	pending = ".pending" // committed, but its files may not all have moved
	done    = ".done"
	dropped = ".dropped" // done, and there is no table: the entry is to be removed
)

// A version is a table at one moment. The zero ID means that there is no entry.
type version struct {
	id, state string
	record
	table *Table   // nil if there is none
	root  vfs.Path // of the table's rows
}

func newID() string { return strings.ToLower(rand.Text()[:20]) }

func (e entry) dir() vfs.Path                  { return e.warehouse.Join("." + e.name + entrySuffix) }
func (e entry) head(id, state string) vfs.Path { return e.dir().Join(id + state) }
func (e entry) recordOf(v version) vfs.Path    { return e.head(v.id, v.state).Join(v.id + ".json") }

// maxTries bounds the races that a statement loses in a row. Each means that another has won.
const maxTries = 1000

// errAgain means that the head moved during an attempt.
var errAgain = errors.New("is changed too often by other statements; run this one again")

// retry repeats an attempt while it returns errAgain.
func (e entry) retry(ctx context.Context, attempt func() error) error {
	for range maxTries {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err := attempt(); !errors.Is(err, errAgain) {
			return err
		}
	}
	return e.is(errAgain)
}

// peek returns the head's ID and state.
func (e entry) peek(ctx context.Context) (id, state string, err error) {
	var heads []string
	for range 10 { // a local listing that meets a rename may have both names, or neither
		infos, err := e.files.list(ctx, e.dir())
		if missing(err) {
			return "", "", nil
		} else if err != nil {
			return "", "", fmt.Errorf("read table %s: %w", e.name, err)
		}
		heads = heads[:0]
		for _, info := range infos {
			if !hidden(info.Name) {
				heads = append(heads, info.Name)
			}
		}
		if len(heads) == 1 {
			break
		}
	}
	if len(heads) == 0 {
		return "", "", nil
	}
	if state = path.Ext(heads[0]); len(heads) > 1 || state != pending && state != done && state != dropped {
		return "", "", fmt.Errorf("read table %s: %s holds %s, not one version; remove what does not belong there", e.name, e.dir(), strings.Join(heads, ", "))
	}
	return strings.TrimSuffix(heads[0], state), state, nil
}

// moved reports whether the head is known to be other than v.
func (e entry) moved(ctx context.Context, v version) bool {
	id, state, err := e.peek(ctx)
	return err == nil && (id != v.id || state != v.state)
}

// unless returns the error of work that relied on v, unless v is out of date and may be to blame.
func (e entry) unless(ctx context.Context, v version, err error) error {
	if err != nil && e.moved(ctx, v) {
		return errAgain
	}
	return err
}

// current returns the latest version that has been committed, and changes nothing.
func (e entry) current(ctx context.Context) (v version, err error) {
	err = e.retry(ctx, func() (err error) {
		v = version{}
		if v.id, v.state, err = e.peek(ctx); err != nil || v.id == "" || v.state == dropped {
			return err
		}
		if err := e.load(ctx, &v); err != nil {
			return e.unless(ctx, v, fmt.Errorf("read table %s from %s: %w", e.name, e.recordOf(v), err))
		}
		return nil
	})
	return v, err
}

func (e entry) readRecord(ctx context.Context, name vfs.Path) (record, error) {
	file, err := e.files(name).Open(ctx, name.Name)
	if err != nil {
		return record{}, err
	}
	data, err := io.ReadAll(file)
	if err = errors.Join(err, file.Close()); err != nil {
		return record{}, err
	}
	return decodeRecord(data)
}

func (e entry) load(ctx context.Context, v *version) (err error) {
	switch v.record, err = e.readRecord(ctx, e.recordOf(*v)); {
	case err != nil:
		return err
	case v.Table != nil:
		return e.interpret(ctx, v)
	case v.state == done:
		return errors.New("it is damaged: it has no table")
	}
	return nil
}

// interpret fills in a version from its definition.
func (e entry) interpret(ctx context.Context, v *version) (err error) {
	if v.table, err = v.Table.table(e.name); err != nil {
		return err
	}
	v.root = e.warehouse.Join(e.name)
	if v.Table.Location != "" {
		if v.root, err = e.path(ctx, v.Table.Location); err != nil {
			return err
		}
		v.table.Location = e.text(ctx, v.root)
	}
	v.table.Directory = v.root.URI()
	return nil
}

// patience is how long a statement waits for another user to finish a change.
const patience = 3 * time.Second

// settle returns a version whose files are all in place, and puts them there if need be.
func (e entry) settle(ctx context.Context) (v version, err error) {
	deadline := time.Now().Add(patience)
	err = e.retry(ctx, func() (err error) {
		if v, err = e.current(ctx); err != nil || v.state != pending {
			return err
		}
		// A record names files to move. Obeying another user's would lend them our rights.
		switch owner, own, err := e.owner(ctx, e.recordOf(v)); {
		case err != nil:
			return e.unless(ctx, v, err)
		case !own && time.Now().After(deadline):
			return fmt.Errorf("table %s has a change that %s began and has not finished; try again, or ask them to DESCRIBE the table, which finishes it", e.name, owner)
		case !own:
			clock.Sleep(ctx, 20*time.Millisecond)
			return errAgain
		}
		if err := e.finish(ctx, v); err != nil {
			return e.unless(ctx, v, fmt.Errorf("finish an earlier change of table %s: %w; mend that, and try again", e.name, err))
		}
		return errAgain
	})
	return v, err
}

// owner returns whose a file is, and whether that is the present user.
func (e entry) owner(ctx context.Context, p vfs.Path) (name string, own bool, err error) {
	info, err := e.files.lstat(ctx, p)
	if cluster, ok := p.FS.(vfs.Cluster); ok || err != nil {
		return info.Owner, ok && info.Owner == cluster.Client.User(), err
	}
	var stat syscall.Stat_t
	err = syscall.Lstat(p.Name, &stat)
	return info.Owner, int(stat.Uid) == os.Geteuid(), err
}

// writeRecord puts the record of a new version in a directory, durably.
func (e entry) writeRecord(ctx context.Context, dir vfs.Path, v version) error {
	v.Version = formatVersion
	data, err := json.MarshalIndent(v.record, "", "\t")
	if err != nil {
		return err
	}
	name := dir.Join(v.id + ".json")
	if err = e.files.write(ctx, name, bytes.NewReader(append(data, '\n'))); err != nil {
		return err
	}
	return dir.SyncDir()
}
