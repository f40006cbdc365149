package dfs

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/sluice/sluice/blockstore/vfs"
)

// A listing is a run of ls. As in Hadoop, its columns widen but never narrow.
type listing struct {
	*command
	ownerWidth, groupWidth, sizeWidth int
}

func ls(c *command, operands []string) error {
	l := &listing{command: c, sizeWidth: 10}
	return c.eachExisting(orHome(operands), func(it item) error {
		switch {
		case !it.isDir() || c.flags.has("d"):
			l.measure(it.info)
			return l.show(it.Path, it.info)
		case c.flags.has("R"):
			return l.tree(it)
		}
		return l.directory(it)
	})
}

// tree lists everything below dir, in the server's order whatever the flags.
func (l *listing) tree(dir item) error {
	const hadoopsBatch = 100
	for batch, err := range l.batches(dir, hadoopsBatch) {
		if err != nil {
			return err
		}
		for _, info := range batch {
			entry := item{Path: dir.Join(info.Name), info: info, exists: true}
			if err = l.show(entry.Path, info); err == nil && entry.isDir() {
				err = l.tree(entry)
			}
			if err := l.tolerate(err); err != nil {
				return err
			}
		}
	}
	return nil
}

// directory lists the entries of dir. Those of a large one stream through in the
// server's order, unless another order is asked for.
func (l *listing) directory(dir item) error {
	limit := batchSize
	if l.flags.has("t") || l.flags.has("S") || l.flags.has("r") || dir.IsLocal() {
		limit = -1
	}
	first := true
	for batch, err := range l.batches(dir, limit) {
		if err != nil {
			return err
		}
		if first {
			if err := l.begin(dir, batch, len(batch) != limit); err != nil {
				return err
			}
			first = false
		}
		for _, info := range batch {
			if err := l.show(dir.Join(info.Name), info); err != nil {
				return err
			}
		}
	}
	return nil
}

// begin prints the number of entries, and sorts a first batch that has them all.
func (l *listing) begin(dir item, batch []vfs.Info, whole bool) error {
	found := len(batch)
	if whole {
		l.sort(batch)
	} else {
		info, err := dir.client().Stat(l.ctx, dir.Name)
		if err != nil {
			return err
		}
		found = info.Children()
	}
	if l.flags.has("C") {
		return nil
	}
	return l.printf("Found %d items", found)
}

func (l *listing) sort(infos []vfs.Info) {
	order := func(a, b vfs.Info) int { return strings.Compare(a.Name, b.Name) }
	switch {
	case l.flags.has("t"):
		order = func(a, b vfs.Info) int { return l.time(b).Compare(l.time(a)) }
	case l.flags.has("S"):
		order = func(a, b vfs.Info) int { return cmp.Compare(b.Size, a.Size) }
	}
	direction := 1
	if l.flags.has("r") {
		direction = -1
	}
	slices.SortFunc(infos, func(a, b vfs.Info) int {
		if n := order(a, b); n != 0 {
			return direction * n
		}
		return strings.Compare(a.Name, b.Name)
	})
}

// batches yields the entries of dir, measured, limit at a time. A negative limit
// is none. A batch is valid until the next.
func (l *listing) batches(dir item, limit int) iter.Seq2[[]vfs.Info, error] {
	return func(yield func([]vfs.Info, error) bool) {
		var batch []vfs.Info
		for entry, err := range l.entries(dir) {
			if err != nil {
				yield(nil, err)
				return
			}
			l.measure(entry.info)
			if batch = append(batch, entry.info); len(batch) == limit {
				if !yield(batch, nil) {
					return
				}
				batch = batch[:0]
			}
		}
		if len(batch) > 0 {
			yield(batch, nil)
		}
	}
}

func (l *listing) measure(info vfs.Info) {
	var digits [20]byte
	l.ownerWidth = max(l.ownerWidth, utf8.RuneCountInString(info.Owner))
	l.groupWidth = max(l.groupWidth, utf8.RuneCountInString(info.Group))
	l.sizeWidth = max(l.sizeWidth, len(strconv.AppendInt(digits[:0], info.Size, 10)))
}

func (l *listing) time(info vfs.Info) time.Time {
	if l.flags.has("u") {
		return info.AccessTime
	}
	return info.ModTime
}

func (l *listing) show(p vfs.Path, info vfs.Info) error {
	name := p.String()
	if l.flags.has("q") {
		name = printable(name)
	}
	if l.flags.has("C") {
		return l.print(name, "\n")
	}
	kind, replicas := "-", strconv.Itoa(replicasOf(info))
	if info.IsDir() {
		kind, replicas = "d", "-"
	}
	return l.printf("%s%s %3s %-*s %-*s %*s %s %s", kind, permissionLetters(info.Mode), replicas,
		l.ownerWidth, info.Owner, l.groupWidth, info.Group, l.sizeWidth, l.size(info.Size),
		l.time(info).Local().Format("2006-01-02 15:04"), name)
}

// replicasOf counts a local file as one replica, and a directory as none.
func replicasOf(info vfs.Info) int {
	if info.IsDir() {
		return 0
	}
	return max(info.Replication, 1)
}
