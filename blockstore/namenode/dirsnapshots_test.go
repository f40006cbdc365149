package namenode

import (
	"fmt"
	"testing"

	"github.com/sluice/sluice/blockstore/namespace"
	"github.com/sluice/sluice/net/auth"
	"github.com/sluice/sluice/net/hadoop"
	pb "github.com/sluice/sluice/net/hadoop/hadooppb"
)

func (r *rig) snapshot(dir, name string) {
	r.do("allowSnapshot", at(dir))
	r.do("createSnapshot", &pb.DirSnapshotRequest{Path: &dir, Name: &name})
}

func listingOf(path string) *pb.ListingRequest {
	return &pb.ListingRequest{Path: &path, StartAfter: []byte{}, NeedLocations: new(true)}
}

func TestTokensEndWhereTheirFilesDo(t *testing.T) {
	r := newRig(t, 1, Options{})
	r.write("/d/cut", 1)
	r.write("/d/appended", 1)
	r.begin("/d/open", 1)
	r.do("append", &pb.AppendRequest{Path: new("/d/appended"), Client: r.name})
	r.snapshot("/d", "s")
	r.do("truncate", &pb.TruncateRequest{Path: new("/d/cut"), Length: new(int64(30)), Client: r.name})
	for path, want := range map[string]int64{
		"/d/cut": 30, "/d/.snapshot/s/cut": 100, "/d/appended": auth.NoLimit, "/d/.snapshot/s/appended": 100, "/d/open": auth.NoLimit,
	} {
		for way, located := range map[string]*pb.LocatedBlocks{
			"located":   r.locate(path),
			"described": call[pb.StatusResponse](r.client, "getLocatedFileInfo", at(path)).Status.Locations,
			"listed":    call[pb.ListingResponse](r.client, "getListing", listingOf(path)).Listing.Entries[0].Locations,
		} {
			for _, b := range append(located.Blocks, located.LastBlock) {
				same(t, path+" "+way, auth.LimitOfBlockToken(b.Token.Identifier), want)
			}
		}
	}
}

func TestAReaderOfASnapshotReportsItsBlocks(t *testing.T) {
	r := newRig(t, 1, Options{})
	report, bob := &pb.BadBlocksRequest{Blocks: []*pb.LocatedBlock{r.write("/d/f", 1)}}, r.as("bob")
	r.snapshot("/d", "s")
	r.do("setPermission", &pb.SetPermissionRequest{Path: new("/d/f"), Permission: mode(0o600)})
	bob.do("reportBadBlocks", report)
	r.do("deleteSnapshot", &pb.DirSnapshotRequest{Path: new("/d"), Name: new("s")})
	_ = bob.refused(hadoop.AccessDenied, "reportBadBlocks", report)
}

func TestASnapshotIsListedPastManyNewerNames(t *testing.T) {
	r := newRig(t, 0, Options{})
	r.do("mkdirs", directory("/d/old"))
	r.snapshot("/d", "s")
	r.node.mu.Lock()
	for i := range 10_000 { // too many to send through the log
		if _, err := r.node.state.Apply(&namespace.Entry{Time: 1, Caller: system, Command: &namespace.Mkdirs{Path: fmt.Sprint("/d/new", i)}}); err != nil {
			t.Error(err)
			break
		}
	}
	r.node.mu.Unlock()
	same(t, "entries", len(call[pb.ListingResponse](r.client, "getListing", listingOf("/d/.snapshot/s")).Listing.Entries), 1)
}
