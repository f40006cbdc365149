package namenode

import (
	"context"
	"errors"

	"github.com/sluice/sluice/blockstore/internal/aclwire"
	"github.com/sluice/sluice/blockstore/namespace"
	"github.com/sluice/sluice/net/hadoop"
	"github.com/sluice/sluice/net/hadoop/hadooppb"
)

const (
	// listingPage is how many entries one getListing returns, as in HDFS.
	listingPage = 1000

	// lockedWalk is how many entries a summary may visit while writers wait.
	lockedWalk = 20_000
)

func fileStatus(name string, status namespace.Status) *hadooppb.FileStatus {
	// One allocation holds what the message's fields point to.
	m := &struct {
		namespace.Status
		message           hadooppb.FileStatus
		permission        hadooppb.Permission
		kind              hadooppb.FileStatus_Type
		mode, replication uint32
		flags             uint32
		children          int32
	}{
		Status: status, kind: hadooppb.FileStatus_FILE,
		mode: uint32(status.Mode), replication: uint32(status.Replication), children: int32(status.Children),
	}
	if status.IsDir {
		m.kind = hadooppb.FileStatus_DIRECTORY
	}
	m.permission.Mode = &m.mode
	m.message = hadooppb.FileStatus{
		Type: &m.kind, Name: []byte(name), Length: &m.Length, Permission: &m.permission, Owner: &m.Owner, Group: &m.Group,
		Modified: &m.ModTime, Accessed: &m.AccessTime, Replication: &m.replication, BlockSize: &m.BlockSize,
		FileId: (*uint64)(&m.ID), Children: &m.children,
	}
	if status.HasACL {
		m.mode |= aclwire.ModeBit
		m.flags |= uint32(hadooppb.FileStatus_HAS_ACL)
		m.message.Flags = &m.flags
	}
	if status.Snapshottable {
		m.flags |= uint32(hadooppb.FileStatus_SNAPSHOTS_ALLOWED)
		m.message.Flags = &m.flags
	}
	return &m.message
}

func (n *NameNode) stat(call *hadoop.Call, path string) (status namespace.Status, found bool, err error) {
	caller := n.caller(call)
	n.mu.RLock()
	defer n.mu.RUnlock()
	status, found, err = n.state.Stat(caller, path)
	return status, found, exception(err)
}

// statusOf is stat for a path that must exist.
func (n *NameNode) statusOf(call *hadoop.Call, path string) (namespace.Status, error) {
	status, found, err := n.stat(call, path)
	if err == nil && !found {
		err = hadoop.Errorf(hadoop.FileNotFound, "File does not exist: %s", path)
	}
	return status, err
}

func (n *NameNode) statusOfFile(call *hadoop.Call, path string) (namespace.Status, error) {
	status, err := n.statusOf(call, path)
	if status.IsDir {
		err = hadoop.Errorf(hadoop.FileNotFound, "Path is not a file: %s", path)
	}
	return status, err
}

func (n *NameNode) getFileInfo(_ context.Context, call *hadoop.Call, r *hadooppb.PathRequest) (*hadooppb.StatusResponse, error) {
	status, found, err := n.stat(call, r.GetPath())
	if !found {
		return &hadooppb.StatusResponse{}, err
	}
	return &hadooppb.StatusResponse{Status: fileStatus("", status)}, nil
}

func (n *NameNode) getListing(ctx context.Context, call *hadoop.Call, r *hadooppb.ListingRequest) (*hadooppb.ListingResponse, error) {
	if r.GetNeedLocations() {
		n.awaitReports(ctx)
	}
	caller := n.caller(call)
	n.mu.RLock()
	defer n.mu.RUnlock()
	page, err := n.state.List(caller, r.GetPath(), string(r.StartAfter), listingPage, r.GetNeedLocations())
	for page.More && len(page.Entries) == 0 { // a client can go on only from an entry
		n.mu.RUnlock() // for the writers that wait
		n.mu.RLock()
		page, err = n.state.List(caller, r.GetPath(), page.Next, listingPage, r.GetNeedLocations())
	}
	if errors.Is(err, namespace.ErrNotFound) {
		return &hadooppb.ListingResponse{}, nil
	} else if err != nil {
		return nil, exception(err)
	}
	listing := &hadooppb.Listing{Entries: make([]*hadooppb.FileStatus, len(page.Entries)), Remaining: new(uint32(0))}
	if page.More {
		*listing.Remaining = 1 // clients ask only whether there are any
	}
	var client reader
	if r.GetNeedLocations() {
		client = n.readerOf(call)
	}
	for i, entry := range page.Entries {
		listing.Entries[i] = fileStatus(entry.Name, entry.Status)
		if r.GetNeedLocations() && !entry.IsDir {
			file := namespace.FileBlocks{Status: entry.Status, Blocks: entry.Blocks}
			if len(entry.Blocks) > 0 {
				file.Last = entry.Blocks[len(entry.Blocks)-1]
			}
			listing.Entries[i].Locations = n.locatedBlocks(client, file)
		}
	}
	return &hadooppb.ListingResponse{Listing: listing}, nil
}

func (n *NameNode) checkAccess(_ context.Context, call *hadoop.Call, r *hadooppb.CheckAccessRequest) (*hadooppb.Empty, error) {
	caller := n.caller(call)
	n.mu.RLock()
	defer n.mu.RUnlock()
	return empty, exception(n.state.CheckAccess(caller, r.GetPath(), namespace.Access(r.GetAccess()&7)))
}

func (n *NameNode) isFileClosed(_ context.Context, call *hadoop.Call, r *hadooppb.PathRequest) (*hadooppb.BoolResponse, error) {
	status, err := n.statusOfFile(call, r.GetPath())
	return truth(!status.Open), err
}

func (n *NameNode) getPreferredBlockSize(_ context.Context, call *hadoop.Call, r *hadooppb.PathRequest) (*hadooppb.LengthResponse, error) {
	status, err := n.statusOfFile(call, r.GetPath())
	return &hadooppb.LengthResponse{Length: &status.BlockSize}, err
}

func (n *NameNode) getStoragePolicy(_ context.Context, call *hadoop.Call, r *hadooppb.PathRequest) (*hadooppb.StoragePolicyResponse, error) {
	_, err := n.statusOf(call, r.GetPath())
	return &hadooppb.StoragePolicyResponse{Policy: hot}, err
}

// summarize walks a large tree in a snapshot. Those walks take turns, as each
// keeps the old copy of every page that is written meanwhile.
func (n *NameNode) summarize(ctx context.Context, call *hadoop.Call, path string) (namespace.Summary, error) {
	caller := n.caller(call)
	n.mu.RLock()
	summary, done, err := n.state.Summarize(caller, path, lockedWalk)
	n.mu.RUnlock()
	if done {
		return summary, exception(err)
	}
	select {
	case n.walking <- struct{}{}:
		defer func() { <-n.walking }()
	case <-ctx.Done():
		return summary, ctx.Err()
	}
	n.mu.Lock()
	walk := n.state.SummarizeLater(caller, path)
	n.mu.Unlock()
	summary, err = walk()
	return summary, exception(err)
}

func (n *NameNode) getContentSummary(ctx context.Context, call *hadoop.Call, r *hadooppb.PathRequest) (*hadooppb.SummaryResponse, error) {
	s, err := n.summarize(ctx, call, r.GetPath())
	return &hadooppb.SummaryResponse{Summary: &hadooppb.Summary{
		Length: &s.Length, Files: &s.Files, Directories: &s.Directories, SpaceUsed: &s.SpaceConsumed, NameQuota: &s.Quota.Names, SpaceQuota: &s.Quota.Bytes,
		SnapshotLength: &s.InSnapshots.Length, SnapshotFiles: &s.InSnapshots.Files,
		SnapshotDirectories: &s.InSnapshots.Directories, SnapshotSpaceUsed: &s.InSnapshots.SpaceConsumed,
	}}, err
}
