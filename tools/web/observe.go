package web

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/sluice/sluice/blockstore/admin"
	"github.com/sluice/sluice/blockstore/control"
	"github.com/sluice/sluice/blockstore/monitor"
)

func (v visit) observe(options admin.WatchOptions) (*admin.Observation, error) {
	caller := v.client.Extension(admin.Protocol)
	defer func() { _ = caller.Close() }()
	return admin.Watch(v.Context(), caller, options)
}

// compareNames puts node-9 before node-10.
func compareNames(a, b string) int {
	const digits = "0123456789"
	return cmp.Or(strings.Compare(strings.TrimRight(a, digits), strings.TrimRight(b, digits)), cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}

// shortPath keeps the end of a disk's path, which is what tells it from its node's others.
func shortPath(name string) string {
	dir, base := path.Split(name)
	if len(name) <= 24 || strings.Count(dir, "/") < 3 {
		return name
	}
	return "…/" + path.Base(dir) + "/" + base
}

// diskTone is the class that colours a disk's state.
func diskTone(state string) string {
	switch state {
	case control.DiskOK:
		return "good"
	case control.DiskFailed, control.DiskHung:
		return "bad"
	case control.DiskSlow:
		return "warn"
	}
	return ""
}

func isAiling(d monitor.Disk) bool {
	return d.Hot || slices.Contains([]string{control.DiskFailed, control.DiskHung, control.DiskSlow}, d.State)
}
