package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/sluice/sluice/blockstore/clock"
	"github.com/sluice/sluice/blockstore/datanode"
	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/tools/quantity"
)

const (
	// MinDiskRate keeps a slip, such as 100 for 100MB, from stalling a running disk.
	MinDiskRate = quantity.Size(100_000)

	// settleTime is how long a changed file must stay as it is, so that it is not read half written.
	settleTime = 200 * time.Millisecond
)

func (d DiskConfig) settings(nodeShare float64) datanode.DiskSettings {
	s := datanode.DiskSettings{
		Limits:       direct.Limits{QueueDepth: d.QueueDepth, RequestSize: int(d.RequestSize), Rate: int64(d.Rate)},
		ScratchShare: nodeShare, ScrubRate: int64(d.ScrubRate),
	}
	if d.ScratchShare != nil {
		s.ScratchShare = cmp.Or(*d.ScratchShare, -1) // in the file, 0 means none
	}
	return s
}

func (d DiskConfig) check() error {
	if d.ScratchShare != nil && *d.ScratchShare < 0 {
		return fmt.Errorf("scratch_share is %v; write a fraction of the disk, such as 0.5", *d.ScratchShare)
	} else if d.Rate > 0 && d.Rate < MinDiskRate {
		return fmt.Errorf("a rate of %d bytes a second would stall the disk; write %v or more, such as 200MB", d.Rate, MinDiskRate)
	}
	return d.settings(0).Check()
}

func (c *DataNodeConfig) diskSettings() map[string]datanode.DiskSettings {
	all := map[string]datanode.DiskSettings{}
	for _, disk := range c.Disks {
		all[filepath.Clean(disk.Path)] = disk.settings(c.ScratchShare)
	}
	return all
}

// Set gives a key a value as people type it, or "default". It returns the value
// in TOML, which is empty for the default.
func (d *DiskConfig) Set(key, text string) (value string, err error) {
	reset := text == "default"
	sizes := map[string]*quantity.Size{"request_size": &d.RequestSize, "rate": &d.Rate, "scrub_rate": &d.ScrubRate}
	switch size := sizes[key]; {
	case size != nil && reset:
		*size = 0
	case size != nil:
		err = size.Set(text)
		value = strconv.Quote(size.String())
	case key == "queue_depth" && reset:
		d.QueueDepth = 0
	case key == "queue_depth":
		if d.QueueDepth, err = strconv.Atoi(text); err != nil || d.QueueDepth < 1 {
			err = errors.New("write a whole number, 1 or more, or default for no limit")
		}
		value = strconv.Itoa(d.QueueDepth)
	case key == "scratch_share" && reset:
		d.ScratchShare = nil
	case key == "scratch_share":
		d.ScratchShare = new(float64)
		if *d.ScratchShare, err = strconv.ParseFloat(text, 64); err != nil {
			err = errors.New("write a fraction of the disk, such as 0.5")
		}
		value = strconv.FormatFloat(*d.ScratchShare, 'f', -1, 64)
	default:
		err = fmt.Errorf("a disk has no setting %q", key)
	}
	return value, cmp.Or(err, d.check())
}

func (l diskList) Set(path string, changes map[string]string) error {
	for key, text := range changes {
		if _, err := new(DiskConfig).Set(key, text); err != nil {
			return err
		}
	}
	var unlisted error
	err := l.edit(path, func(table []byte, disk *DiskConfig) ([]byte, *DiskConfig) {
		if disk == nil {
			unlisted = fmt.Errorf("%s no longer lists %s; put its [[disk]] table back", l.configFile, path)
			return nil, nil
		}
		for _, key := range slices.Sorted(maps.Keys(changes)) {
			value, _ := disk.Set(key, changes[key]) // checked above
			table = withKey(table, key, value)
		}
		return table, disk
	})
	return cmp.Or(unlisted, err)
}

func (l diskList) Settings() (map[string]datanode.DiskSettings, error) {
	c, err := LoadDataNode(l.configFile)
	if err != nil {
		return nil, err
	}
	return c.diskSettings(), nil
}

// followFile gives the node's disks their new settings whenever its file changes, until
// ctx ends. It polls, which follows a link or a replaced file on any file system.
func followFile(ctx context.Context, configFile string, started *DataNodeConfig, node *datanode.DataNode, logger *slog.Logger) {
	var seen os.FileInfo
	for clock.AwaitBeat(ctx, time.Second) {
		info, err := os.Stat(configFile)
		if err != nil || sameVersion(info, seen) {
			continue
		}
		time.Sleep(settleTime)
		if settled, _ := os.Stat(configFile); !sameVersion(info, settled) {
			continue
		}
		seen = info
		now, err := LoadDataNode(configFile)
		if err == nil {
			err = node.Retune()
		}
		if err != nil {
			logger.Error("the changed configuration is ignored, and would stop the next start", "error", err)
			continue
		}
		if now.Disks, now.ScratchShare = started.Disks, started.ScratchShare; !reflect.DeepEqual(now, started) {
			logger.Warn("keys other than the disks' settings have changed, which takes a restart", "config", configFile)
		}
	}
}

func sameVersion(a, b os.FileInfo) bool {
	return b != nil && os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}
