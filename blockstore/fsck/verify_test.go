package fsck

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/blockstore/clustertest"
	"github.com/sluice/sluice/blockstore/direct"
	"github.com/sluice/sluice/blockstore/direct/fake"
	"github.com/sluice/sluice/blockstore/disk"
)

type rig struct {
	*testing.T
	cluster *clustertest.Cluster
	client  *blockstore.Client
	devices []*fake.Device
	data    []byte // of /f
}

func newRig(t *testing.T, nodes int) *rig {
	t.Parallel()
	r := &rig{T: t, data: make([]byte, 400_000)}
	for range nodes {
		device := fake.New(16<<20, 1)
		r.must(disk.FormatDevice(device, false))
		r.devices = append(r.devices, device)
	}
	r.cluster = clustertest.Start(t, clustertest.Options{Nodes: nodes, Device: func(i int) direct.Device { return r.devices[i] }})
	r.client = r.cluster.Client()
	_, _ = rand.NewChaCha8([32]byte{}).Read(r.data)
	r.write("/f", r.data, 1<<20)
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) await(what string, done func() bool) {
	r.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatal("never saw " + what)
		}
	}
}

func (r *rig) counts() Counts {
	report, err := Check(r.Context(), r.client, Scope{Path: "/"}, func(File) {})
	r.must(err)
	return report.Counts
}

func (r *rig) write(path string, data []byte, blockSize int64) {
	r.must(r.client.WriteFile(r.Context(), path, data, blockstore.CreateOptions{BlockSize: blockSize, Replication: len(r.devices)}))
	r.await("every replica", func() bool { return r.counts().UnderReplicated == 0 })
}

func (r *rig) rot(node, offset int) {
	device := r.devices[node]
	device.FlipBit(int64(bytes.Index(device.Peek(0, int(device.Size())), r.data[offset:][:32])))
}

func (r *rig) verify(client *blockstore.Client) *Verification {
	r.Helper()
	v, err := Verify(r.Context(), client, Scope{Path: "/"}, func(Progress) {})
	r.must(err)
	return v
}

func (r *rig) readsWhole() {
	r.Helper()
	got, err := r.cluster.Client().ReadFile(r.Context(), "/f")
	if r.must(err); !bytes.Equal(got, r.data) {
		r.Fatal("read the wrong bytes")
	}
}

func TestVerifyFindsDamageAndRepairFollows(t *testing.T) {
	r := newRig(t, 3)
	r.rot(1, 102_400)
	v := r.verify(r.client)
	if len(v.Damaged) != 1 || v.Damaged[0].Path != "/f" || v.Damaged[0].Node != "node1" || v.Progress != (Progress{3, 1_200_000}) {
		t.Fatalf("got %+v", v)
	}
	r.await("the repair", func() bool { return r.counts().UnderReplicated == 0 })
	if v = r.verify(r.client); len(v.Damaged)+len(v.Unchecked) > 0 || v.Replicas != 3 {
		t.Fatalf("after the repair, got %+v", v)
	}
	r.cluster.StopNode(2)
	if v = r.verify(r.client); len(v.Unchecked) != 1 || v.Unchecked[0].Node != "node2" || v.Replicas != 2 {
		t.Fatalf("without a node, got %+v", v)
	}
}

func TestAUserVerifiesWhatTheyCanRead(t *testing.T) {
	r := newRig(t, 1)
	r.write("/many", make([]byte, 300*512), 512) // more than one call may name
	r.must(r.client.Chmod(t.Context(), "/f", 0o600))
	if v := r.verify(r.cluster.Dial(blockstore.Options{User: "ann"})); v.Replicas != 300 || !slices.Equal(v.Denied, []string{"/f"}) {
		t.Fatalf("got %+v", v)
	}
}

func (r *rig) snapshot(name string) error {
	_, err := r.client.CreateSnapshot(r.Context(), "/", name)
	return err
}

func TestAReaderOfASnapshotVerifiesItAndHearsOfTheRest(t *testing.T) {
	r, ctx := newRig(t, 1), t.Context()
	r.write("/secret", []byte("x"), 512)
	r.must(errors.Join(r.client.Chmod(ctx, "/secret", 0o600), r.client.AllowSnapshots(ctx, "/"), r.snapshot("s"),
		r.client.Chmod(ctx, "/f", 0o600), r.client.Remove(ctx, "/secret")))
	ann, want := r.cluster.Dial(blockstore.Options{User: "ann"}), []string{"/.snapshot/s/secret", "/f"}
	if v := r.verify(ann); v.Replicas != 1 || !slices.Equal(v.Denied, want) {
		t.Errorf("Verify = %+v", v)
	}
	report, err := Check(ctx, ann, Scope{Path: "/"}, func(File) {})
	if r.must(err); report.Blocks != 1 || !slices.Equal(slices.Sorted(slices.Values(report.Denied)), want) {
		t.Errorf("Check = %+v", report)
	}
}

func TestDamageInTheChunkOfACutIsNotPassedOn(t *testing.T) {
	const cut = 102_500
	r, ctx := newRig(t, 1), t.Context()
	r.must(errors.Join(r.client.AllowSnapshots(ctx, "/"), r.snapshot("s")))
	_, err := r.client.Truncate(ctx, "/f", cut)
	r.must(err)
	r.data = r.data[:cut]
	r.readsWhole()
	r.rot(0, cut-50)
	if _, err := r.client.ReadFile(ctx, "/f"); err == nil {
		t.Error("damaged bytes were read")
	}
}

func TestCopiesThatAreAllDamagedStillMakeAWhole(t *testing.T) {
	for name, discover := range map[string]func(*rig){
		"found by a reader": (*rig).readsWhole,
		"found by verify":   func(r *rig) { r.verify(r.client) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 2)
			r.rot(0, 102_400)
			r.rot(1, 204_800)
			discover(r)
			r.readsWhole()
			r.await("both to be known as damaged", func() bool { return len(r.verify(r.client).Damaged) == 2 })
			r.readsWhole()
		})
	}
}
