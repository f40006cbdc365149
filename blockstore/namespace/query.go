package namespace

import (
	"math"
	"slices"
)

// Stat describes a path. If that is missing, found is false and err is nil.
func (s *State) Stat(c Caller, path string) (st Status, found bool, err error) {
	p, err := s.locateToRead(&c, path)
	if err != nil || p.node == 0 {
		return Status{}, false, err
	}
	return s.statusAt(&p, p.node), true, nil
}

// CheckAccess returns nil if the caller has the wanted rights on a path.
func (s *State) CheckAccess(c Caller, path string, want Access) error {
	_, err := s.findToRead(&c, path, want)
	return err
}

// maxPassedOver is how many names one page of a snapshot's listing may find to be
// newer than the snapshot.
const maxPassedOver = 4096

// List returns up to limit entries of a directory, from after the name
// startAfter, or the one entry of a file. A missing path is ErrNotFound. In a
// directory snapshot, a page may be short or empty although there is more.
//
// If withBlocks is set, each file that the caller may read comes with its
// blocks, and a page also ends once it has limit blocks.
func (s *State) List(c Caller, path, startAfter string, limit int, withBlocks bool) (Listing, error) {
	p, err := s.findToRead(&c, path, 0)
	if err != nil {
		return Listing{}, err
	}
	entry := func(n node, name []byte) DirEntry {
		e := DirEntry{Name: string(name), Status: s.statusAt(&p, n)}
		// Whoever is given a block is given a token to read it.
		if withBlocks && !e.IsDir && s.require(&c, n, Read) == nil {
			e.Blocks = s.blocksAt(&p, n, 0, math.MaxInt64)
		}
		return e
	}
	if !s.inodes.Get(p.node).isDir() {
		return Listing{Entries: []DirEntry{entry(p.node, nil)}}, nil
	}
	if err := s.require(&c, p.node, Read|Execute); err != nil {
		return Listing{}, err
	}
	limit = max(limit, 1)
	page := Listing{Entries: make([]DirEntry, 0, min(limit, s.status(p.node).Children))}
	var blocks, passedOver int
	var previous []byte
	for name, n := range s.entriesAt(&p, []byte(startAfter)) {
		if page.More = n != 0 && (len(page.Entries) == limit || blocks >= limit) || passedOver == maxPassedOver; page.More {
			page.Next = string(previous)
			break
		}
		if previous = name; n == 0 {
			passedOver++
			continue
		}
		e := entry(n, name)
		page.Entries = append(page.Entries, e)
		blocks += len(e.Blocks)
	}
	return page, nil
}

// Blocks returns the blocks that overlap a range of a file that the caller may
// read. An unfinished block reaches as far as any range.
func (s *State) Blocks(c Caller, path string, offset, length int64) (FileBlocks, error) {
	if offset < 0 || length < 0 {
		return FileBlocks{}, ErrInvalid.with("Negative offset or length is not supported. File: %s", path)
	}
	p, err := s.findToRead(&c, path, Read)
	if err == nil {
		err = s.checkFile(&p)
	}
	if err != nil {
		return FileBlocks{}, err
	}
	// As in HDFS, an empty range gives the block at its offset.
	end := offset + min(max(length, 1), math.MaxInt64-offset)
	return FileBlocks{Status: s.statusAt(&p, p.node), Blocks: s.blocksAt(&p, p.node, offset, end), Last: s.lastBlockAt(&p)}, nil
}

func (s *State) blocksIn(file node, start, end int64) []Block {
	var blocks []Block
	for slot := range s.slotsBackward(file) {
		if s.endOf(s.stored(slot).previous) >= end {
			continue
		}
		b := s.blockAt(slot)
		if b.Offset+b.Length <= start && b.State != BlockUnderConstruction && b.State != BlockRecovering {
			break
		}
		blocks = append(blocks, b)
	}
	slices.Reverse(blocks)
	return blocks
}

// Summarize totals a subtree, whose directories the caller must be able to list.
// If that has more than limit files and directories, it stops and done is false.
func (s *State) Summarize(c Caller, path string, limit int64) (sum Summary, done bool, err error) {
	p, err := s.findToRead(&c, path, 0)
	if err != nil {
		return Summary{}, true, err
	}
	return s.summarize(&c, &p, limit)
}

// SummarizeLater is Summarize without a limit. It needs the State to itself, but
// only to take a snapshot: the function that it returns walks that, with no lock.
func (s *State) SummarizeLater(c Caller, path string) func() (Summary, error) {
	p, err := s.findToRead(&c, path, 0)
	if err != nil {
		return func() (Summary, error) { return Summary{}, err }
	}
	frozen := s.Snapshot()
	return func() (Summary, error) {
		sum, _, err := frozen.summarize(&c, &p, math.MaxInt64)
		return sum, err
	}
}

func (s *contents) summarize(c *Caller, p *place, room int64) (sum Summary, done bool, err error) {
	var used usage
	switch sum.Quota = unlimited; {
	case p.view == nil:
		sum.Quota, err = s.quotaOf(p.node), s.summarizeLive(c, p.node, &sum, &used, &room)
	case s.isListed(p.node):
		err = s.summarizeView(c, p.view, &sum, &used, &room)
	default:
		err = ErrNotFound.with("File does not exist: %s; name a snapshot in it", p.path)
	}
	if err != nil || room < 0 {
		return Summary{}, err != nil, err
	}
	sum.SpaceConsumed = used.bytes.clamped()
	return sum, true, nil
}

// summarizeLive takes one from room for each inode that it visits, and stops below zero.
func (s *contents) summarizeLive(c *Caller, top node, sum *Summary, used *usage, room *int64) error {
	var histories []node
	for n := range s.subtree(top) {
		if *room--; *room < 0 {
			return nil
		}
		in := s.inodes.Get(n)
		if in.isDir() {
			if err := s.require(c, n, Read|Execute); err != nil {
				return err
			}
			if sum.Directories++; in.mode&isSnapshottable != 0 {
				histories = append(histories, n)
			}
			continue
		}
		sum.Files++
		sum.Length += s.endOf(in.lastBlock())
		*used = used.plus(s.ownUsage(n))
	}
	for _, dir := range histories {
		s.summarizeHistory(dir, sum, used, room)
	}
	return nil
}
