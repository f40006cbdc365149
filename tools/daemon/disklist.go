package daemon

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"

	"github.com/pelletier/go-toml/v2"

	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/blockstore/disk"
	"github.com/sluice/sluice/net/auth"
)

// A diskList keeps a DataNode's [[disk]] tables true. It works on the file's text,
// as encoding it afresh would lose its comments.
type diskList struct {
	configFile string
	logger     *slog.Logger
}

func (l diskList) Open(path string, size int64) (direct.Device, error) {
	if !filepath.IsAbs(path) {
		return nil, fmt.Errorf("%s is relative; give the disk's absolute path on the node", path)
	}
	_, err := LoadDataNode(l.configFile) // before formatting what could not be listed
	if err != nil {
		return nil, err
	}
	if _, err = disk.Inspect(path); errors.Is(err, disk.ErrNotFormatted) || errors.Is(err, fs.ErrNotExist) {
		err = disk.Format(path, disk.FormatOptions{Size: size})
	}
	if errors.Is(err, disk.ErrNotBlank) {
		return nil, fmt.Errorf("%w, with 'sluice disk format' on the node", err)
	} else if err != nil {
		return nil, err
	}
	return direct.OpenDevice(path)
}

func indexOf(disks []DiskConfig, path string) int {
	return slices.IndexFunc(disks, func(d DiskConfig) bool { return filepath.Clean(d.Path) == path })
}

var (
	diskHeader = regexp.MustCompile(`(?m)^[ \t]*\[\[[ \t]*disk[ \t]*\]\].*\n`)
	tableEnd   = regexp.MustCompile(`(?m)(^[ \t]*(#.*)?\r?\n)*(^[ \t]*\[|\z)`) // comments belong to what follows
)

func (l diskList) Put(path string, draining bool) error {
	if err := conceal(path, l.logger); err != nil {
		return err
	}
	return l.edit(path, func(table []byte, old *DiskConfig) ([]byte, *DiskConfig) {
		if old == nil {
			key, _ := toml.Marshal(map[string]string{"path": path}) // a string cannot fail
			table, old = append([]byte("\n[[disk]]\n"), key...), &DiskConfig{Path: path}
		}
		if old.Drain = draining; draining {
			return withKey(table, "drain", "true"), old
		}
		return withKey(table, "drain", ""), old
	})
}

func (l diskList) Delete(path string) error {
	return l.edit(path, func([]byte, *DiskConfig) ([]byte, *DiskConfig) { return nil, nil })
}

// edit replaces a disk's table. change gets the table and what it says, or nil for
// both, and returns the same. The file is written only if it then reads as meant.
func (l diskList) edit(path string, change func([]byte, *DiskConfig) ([]byte, *DiskConfig)) error {
	c, err := LoadDataNode(l.configFile)
	if err != nil {
		return err
	}
	file, err := filepath.EvalSymlinks(l.configFile)
	if err != nil {
		return err
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	if !bytes.HasSuffix(text, []byte("\n")) {
		text = append(text, '\n')
	}
	unusual := fmt.Errorf("cannot edit %s; give each disk a [[disk]] table, with a line for each key", file)
	headers := diskHeader.FindAllIndex(text, -1)
	if len(headers) != len(c.Disks) {
		return unusual
	}
	start, end, first, last := len(text), len(text), len(c.Disks), len(c.Disks)
	var old *DiskConfig
	if i := indexOf(c.Disks, path); i >= 0 {
		start, end = headers[i][0], headers[i][1]+tableEnd.FindIndex(text[headers[i][1]:])[0]
		first, last, old = i, i+1, new(c.Disks[i])
	}
	table, now := change(slices.Clone(text[start:end]), old)
	want := slices.Delete(c.Disks, first, last)
	if now != nil {
		want = slices.Insert(want, first, *now)
	}
	if len(want) == 0 {
		return fmt.Errorf("%s is the node's only disk; add another first, or put a new one at that path and add it", path)
	}
	edited := slices.Concat(text[:start], table, text[end:])
	dir, err := filepath.Abs(filepath.Dir(l.configFile))
	if err != nil {
		return err
	}
	if c.Disks = nil; decode(edited, dir, c) != nil || !reflect.DeepEqual(c.Disks, want) {
		return unusual
	}
	if bytes.Equal(edited, text) {
		return nil
	}
	return auth.WritePrivate(file, edited)
}
