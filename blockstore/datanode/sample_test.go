package datanode

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/prometheus/procfs"

	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/blockstore/control"
	"github.com/sluice/sluice/blockstore/disk"
	"github.com/sluice/sluice/blockstore/internal/remote"
	"github.com/sluice/sluice/net/auth"
	"github.com/sluice/sluice/net/hadoop/hadooppb"
	"github.com/sluice/sluice/net/hadoop/transfer"
	"github.com/sluice/sluice/net/tcpstat"
)

func linkTo(s *control.Sample, peer string) *control.LinkSample {
	if i := slices.IndexFunc(s.GetLinks(), func(l *control.LinkSample) bool { return l.Peer == peer }); i >= 0 {
		return s.Links[i]
	}
	return nil
}

// awaitHeat waits until a node's heartbeats have told of so many bytes of one owner.
func (r *rig) awaitHeat(n *node, owner disk.Owner, read, written uint64) {
	r.t.Helper()
	r.await(fmt.Sprintf("%s told of %+v", n.name, owner), func() bool {
		var sum control.HotSpot
		for _, sample := range n.samples {
			for _, s := range sample.Disks[0].HotSpots {
				if owner == (disk.Owner{Block: block.ID(s.Block), Scratch: s.Scratch, Client: disk.Client{Job: s.Job, User: s.User}}) {
					sum.ReadBytes, sum.WriteBytes = sum.ReadBytes+s.ReadBytes, sum.WriteBytes+s.WriteBytes
				}
			}
		}
		return sum.ReadBytes >= read && sum.WriteBytes >= written
	})
}

func TestHeartbeatsTellWhoUsedTheDisksAndLinks(t *testing.T) {
	t.Parallel()
	for name, carrier := range map[string]Carrier{"QUIC": QUIC, "TCP": TCP} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const size = 1 << 20
			r := newRig(t, carrier)
			head, tail, beside := r.start("head", fakeDisk(64<<20)), r.start("tail", fakeDisk(64<<20)), r.start("beside", fakeDisk(64<<20))

			s := creation(7)
			write := r.writeRequest(&s, []*node{tail})
			write.Header.Client = new(remote.Origin{Job: "writer\xff"}.NewName() + "_1")
			conn, _, err := r.ask(head, transfer.WriteBlock, write)
			check(err)
			p := &pipeline{Conn: conn, setup: s}
			check(errors.Join(p.write(0, random(size, 1)), p.end(size)))

			read := &hadooppb.ReadBlock{Header: r.header(7, 1, 0, auth.Read), Offset: new(int64(0)), Length: new(int64(size))}
			read.Header.Client = new(remote.Origin{Job: "reader", Node: beside.name}.NewName())
			conn, _, err = r.ask(tail, transfer.ReadBlock, read)
			check(errors.Join(err, conn.ReadFull(make([]byte, size))))

			spill := must(head.daemon.Scratch().For("spiller", "ann").Allocate(size))
			must(spill.WriteAt(random(size, 2), 0))
			must(spill.ReadAt(make([]byte, size), 0))
			spill.Discard(0, size)

			for _, n := range []*node{head, tail} {
				r.awaitHeat(n, disk.Owner{Block: 7, Client: disk.Client{Job: "writer\uFFFD", User: "user"}}, 0, size)
			}
			r.awaitHeat(tail, disk.Owner{Block: 7, Client: disk.Client{Job: "reader", User: "user"}}, size, 0)
			r.awaitHeat(head, disk.Owner{Scratch: true, Client: disk.Client{Job: "spiller", User: "ann"}}, size, size)
			eventually(t, "each link was named, though all share one address", func() bool {
				first, second := head.daemon.Sample(), tail.daemon.Sample()
				return min(linkTo(first, "127.0.0.1").GetReceivedBytes(), linkTo(first, "tail").GetSentBytes(),
					linkTo(second, "head").GetReceivedBytes(), linkTo(second, "beside").GetSentBytes()) >= size
			})
			sample := head.daemon.Sample()
			if own := sample.Disks[0].Own; own.WriteBytes < 2*size || own.ReadBytes < size || sample.Cores == 0 || sample.Source != "procfs" {
				t.Errorf("the sample is %v", sample)
			}
			if link := linkTo(sample, "tail"); (link.QuicSentPackets > 0 && link.QuicMinRttNanos > 0) != (carrier == QUIC) {
				t.Errorf("the link is %v", link)
			}
		})
	}
}

// A fakeProbe answers until it is told to hang.
type fakeProbe struct {
	hang    atomic.Bool
	resume  <-chan struct{}
	watched atomic.Int32
}

func (p *fakeProbe) Source() (source, reason string) { return "ebpf", "" }
func (p *fakeProbe) Watch(string) error              { p.watched.Add(1); return nil }
func (p *fakeProbe) Forget(string)                   { p.watched.Add(-1) }

func (p *fakeProbe) Disk(string) DiskReading {
	if p.hang.Load() {
		<-p.resume
	}
	return DiskReading{Device: "loop0", Requests: &control.Requests{Reads: 3}, Regions: []*control.HotSpot{{Length: 4096, ReadBytes: 4096}}}
}

func (p *fakeProbe) Peers() map[netip.AddrPort]PeerReading {
	return map[netip.AddrPort]PeerReading{netip.MustParseAddrPort("127.0.0.2:9866"): {UDPDrops: 5}}
}

func TestAProbeAddsToASampleButCannotHoldItUp(t *testing.T) {
	t.Parallel()
	r, probe := newRig(t, QUIC), &fakeProbe{resume: t.Context().Done()}
	r.tune = func(o *Options) { o.Probe = probe }
	d := r.start("node", fakeDisk(64<<20), fakeDisk(64<<20)).daemon
	d.peers.register(map[string]*control.Location{"other": {Ip: "127.0.0.2", TransferPort: 9866}})
	_ = d.replicas.disks.all()[1].Fail(errors.New("it is gone"))
	eventually(t, "the probe was heard", func() bool {
		s := d.sampleWithin(0)
		return s.Source == "ebpf" && len(s.Disks[0].HotSpots) == 1 && linkTo(s, "other").GetUdpDrops() == 5 && probe.watched.Load() == 1
	})
	probe.hang.Store(true)
	for range 3 {
		if s := d.sampleWithin(0); s.Disks[0].Kernel.GetReads() != 3 || len(s.Disks[0].HotSpots) > 0 || linkTo(s, "other").GetUdpDrops() != 5 {
			t.Fatalf("while the probe hangs, the sample is %v", s)
		}
	}
}

func TestRegionsAreSharedAmongTheirUsers(t *testing.T) {
	got := hottest(new(heatLedger).settle([]*control.HotSpot{
		{Offset: 0, Length: 100, ReadBytes: 800},
		{Offset: 500, Length: 10, WriteBytes: 7},
	}, []disk.Spot{
		{Owner: disk.Owner{Block: 1}, Start: 0, End: 50, Read: 100},
		{Owner: disk.Owner{Block: 2}, Start: 50, End: 100, Read: 300},
		{Owner: disk.Owner{Scratch: true}, Start: 200, End: 300, Written: 30},
	}))
	want := []*control.HotSpot{
		{Block: 2, Offset: 50, Length: 50, ReadBytes: 600},
		{Block: 1, Length: 50, ReadBytes: 200},
		{Scratch: true, Offset: 200, Length: 100, WriteBytes: 30},
		{Offset: 500, Length: 10, WriteBytes: 7},
	}
	if !slices.EqualFunc(got, want, func(a, b *control.HotSpot) bool { return proto.Equal(a, b) }) {
		t.Errorf("got %v", got)
	}
}

// However unevenly a replica is read, whichever regions the probe reports, and
// whichever requests return only after the sample in which the kernel saw them.
func TestNoByteIsCountedByBothTheKernelAndTheStore(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var ledger heatLedger
		var late, moved, told int64
		for second := 4; second >= 0; second-- {
			own := disk.Spot{Owner: disk.Owner{Block: 1}, End: 800, Read: late + 100}
			late, moved = 0, moved+100
			var regions []*control.HotSpot
			for i, bytes := range rapid.SliceOfN(rapid.Int64Range(100, 1<<30), 0, 2*second).Draw(t, "bytes") {
				if moved += bytes; rapid.Bool().Draw(t, "late") {
					late += bytes
				} else {
					own.Read += bytes
				}
				if rapid.Bool().Draw(t, "reported") {
					regions = append(regions, &control.HotSpot{Offset: int64(100 * i), Length: 100, ReadBytes: uint64(bytes)})
				}
			}
			for _, spot := range hottest(ledger.settle(regions, []disk.Spot{own})) {
				told += int64(spot.ReadBytes)
			}
		}
		if told != moved {
			t.Fatalf("%d bytes became %d", moved, told)
		}
	})
}

func TestLinksAreBoundedAndForgotten(t *testing.T) {
	table := linkTable{}
	var moved []movement
	for i := range maxLinks + 5 {
		moved = append(moved, movement{LinkSample: &control.LinkSample{Peer: fmt.Sprint(i), SentBytes: 10}})
	}
	for range 3 {
		moved = append(moved, movement{LinkSample: &control.LinkSample{Peer: "9", BlockedNanos: 4e8}})
	}
	moved = append(moved, movement{&control.LinkSample{Peer: "9", SentBytes: 12}, true})
	links := table.sample(moved, time.Second)
	if len(links) != maxLinks+1 || !proto.Equal(links[0], &control.LinkSample{Peer: "9", SentBytes: 12, BlockedNanos: 1e9}) ||
		!proto.Equal(links[1], &control.LinkSample{Peer: otherPeers, SentBytes: 50}) {
		t.Errorf("there are %d links, from %v", len(links), links[:2])
	}
	if links := table.sample(nil, linkLinger+1); len(links) > 0 {
		t.Errorf("%d silent links are left", len(links))
	}
}

func TestAnAddressNamesANodeOnlyIfItIsNoOneElses(t *testing.T) {
	book := newAddressBook(map[string]*control.Location{"alone": {Ip: "10.0.0.1"}, "a": {Ip: "10.0.0.2"}, "b": {Ip: "10.0.0.2"}, "local": {Ip: "127.0.0.1"}})
	for _, tt := range []struct{ claim, ip, want string }{
		{"", "10.0.0.1", "alone"},
		{"", "10.0.0.2", ""},
		{"b", "10.0.0.2", "b"},
		{"", "127.0.0.1", ""},
		{"stranger", "10.0.0.3", ""},
	} {
		if got := book.name(tcpstat.Peer{Name: tt.claim, IP: netip.MustParseAddr(tt.ip)}); got != cmp.Or(tt.want, tt.ip) {
			t.Errorf("%+v is named %q", tt, got)
		}
	}
}

func TestTheTightestQuotaIsFound(t *testing.T) {
	root := t.TempDir()
	for name, content := range map[string]string{
		"a/b/cpu.max": "max 100000\n", "a/cpu.max": "150000 100000\n", "a/cpu.stat": "usage_usec 7\nuser_usec 1\n",
		"cpu/c/cpu.cfs_quota_us": "50000\n", "cpu/c/cpu.cfs_period_us": "100000\n", "cpuacct/c/cpuacct.usage": "9\n", "cpu/cpu.cfs_quota_us": "-1\n",
	} {
		path := filepath.Join(root, name)
		check(errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)))
	}
	if q := findQuota([]procfs.Cgroup{{Path: "/a/b"}}, root, 4); q == nil || q.cores != 1.5 || q.used() != 7*time.Microsecond {
		t.Errorf("version 2 has %+v", q)
	}
	v1 := []procfs.Cgroup{
		{HierarchyID: 3, Controllers: []string{"cpuset"}, Path: "/a"}, {HierarchyID: 2, Controllers: []string{"cpu", "cpuacct"}, Path: "/c"}, {Path: "/"},
	}
	if q := findQuota(v1, root, 4); q == nil || q.cores != 0.5 || q.used() != 9 {
		t.Errorf("version 1 has %+v", q)
	}
	if q := findQuota([]procfs.Cgroup{{Path: "/a/b"}}, root, 1); q != nil {
		t.Errorf("a quota above the cores counts: %+v", q)
	}
}
