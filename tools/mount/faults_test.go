package mount

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/blockstore/clustertest"
)

const writeOne = `open F, ">m/f"; w "one"`

// pause runs the first part of a program, and returns the command that runs the rest.
func (r *rig) pause(first, rest string) (resume string) {
	r.ok(`mkfifo paused resumed; `+perl(first+`; open P, ">paused"; close P; open P, "resumed"; `+rest)+
		` >result 2>&1 & cat paused`, "")
	return `: >resumed; wait $!; status=$?; cat result; (exit $status)`
}

func TestQuotas(t *testing.T) {
	cluster := startCluster(t, clustertest.Options{Nodes: 1})
	r := newRig(t, cluster, "ann", Options{})
	defaults, err := r.other.Defaults(t.Context())
	check(t, err)
	quota := blockstore.Quota{Names: 3, Bytes: int64(defaults.Replication) * blockSize}
	check(t, cluster.Client().SetQuota(t.Context(), r.other.HomeDir(), quota))
	r.local("big", random(3*blockSize, 1))
	r.fails("cp big m/big", "Disk quota exceeded")
	r.holds("big", random(blockSize, 1))
	r.fails(perl(`open F, ">m/f"; w "held until close"; close F or die "close: $!\n"`), "close: Disk quota exceeded")
	r.fails(perl(`open F, ">m/f"; w "x"; F->sync or warn "sync: $!\n"; close F or die "close: $!\n"`), "sync: Disk quota exceeded\nclose: Disk quota exceeded")
	r.fails("mkdir m/d", "Disk quota exceeded")
	r.logged("/big.*quota", "/f.*quota", "/f.*quota", "/d.*quota")
	r.ok("rm m/big && echo fits >m/f", "")
	r.holds("f", []byte("fits\n"))
}

func TestFailover(t *testing.T) {
	cluster := startCluster(t, clustertest.Options{Nodes: 1, NameNodes: 3})
	r := newRig(t, cluster, "ann", Options{})
	data := random(2*blockSize, 1)
	r.put("in", data)
	r.local("in", data)
	r.ok("exec 3<m/in && head -c 1000 <&3 >got", "")
	resume := r.pause(writeOne, `F->sync or die; w "x" x 3000000; close F or die`)
	cluster.KillMember(cluster.Leader())
	r.ok(resume, "")
	r.ok("cat <&3 >>got && cmp got in && mv m/f m/g", "")
	r.holds("g", []byte("one"+strings.Repeat("x", 3000000)))
	r.logged()
}

func TestNameNodeRestart(t *testing.T) {
	cluster := startCluster(t, clustertest.Options{Nodes: 1})
	r := newRig(t, cluster, "ann", Options{})
	resume := r.pause(writeOne+`; F->sync or die; w "two"`, `w "x" x 3000000; close F or die "close: $!\n"`)
	cluster.RestartNameNode()
	r.ok(resume, "")
	r.ok("echo end >>m/f && head -c 6 m/f", "onetwo")
	r.holds("f", []byte("onetwo"+strings.Repeat("x", 3000000)+"end\n"))
	r.logged()
}

func TestLostLease(t *testing.T) {
	r := newRig(t, startCluster(t, clustertest.Options{Nodes: 1}), "ann", Options{})
	resume := r.pause(writeOne, `close F or die "close: $!\n"`)
	check(t, r.other.RecoverLease(t.Context(), "f"))
	r.fails(resume, "close: Stale file handle")
	r.logged("/f.*lease")
}

func TestCloseWhileInUse(t *testing.T) {
	r := newRig(t, startCluster(t, clustertest.Options{Nodes: 1}), "ann", Options{})
	resume := r.pause(writeOne, `w "two"`)
	check(t, r.mount.Close())
	r.holds("f", []byte("one"))
	r.ok("ls -A m", "")
	r.fails(resume, "write: Transport endpoint is not connected")
}

func TestCloseSparesASuccessor(t *testing.T) {
	r := newRig(t, startCluster(t, clustertest.Options{Nodes: 1}), "ann", Options{})
	r.ok("echo one >m/f && exec 3<m/f", "")
	check(t, detach(r.mount.dir, r.mount.device))
	successor, err := Start(t.Context(), r.other, r.mount.dir, Options{Root: "."})
	check(t, err)
	defer func() { check(t, successor.Close()) }()
	check(t, r.mount.Close())
	r.ok("cat m/f", "one")
}

func TestSynchronousWrite(t *testing.T) {
	r := newRig(t, startCluster(t, clustertest.Options{Nodes: 1}), "ann", Options{})
	resume := r.pause(`sysopen F, "m/f", O_CREAT | O_WRONLY | O_SYNC; w "one"`, `close F or die`)
	got, err := r.other.ReadFile(t.Context(), "f")
	r.ok(resume, "")
	if string(got) != "one" {
		t.Fatalf("another client read %q, %v", got, err)
	}
}

func TestReadOnly(t *testing.T) {
	r := newRig(t, startCluster(t, clustertest.Options{Nodes: 1}), "ann", Options{ReadOnly: true})
	r.put("f", []byte("hello"))
	for _, change := range []string{"touch m/new", "echo x >>m/f", "rm -f m/f", "mv m/f m/g", "chmod 600 m/f", "mkdir m/d"} {
		r.fails(change, "Read-only file system")
	}
	r.ok("cat m/f", "hello")
}

func TestRestoreFromSnapshot(t *testing.T) {
	cluster := startCluster(t, clustertest.Options{Nodes: 1})
	r := newRig(t, cluster, "ann", Options{})
	r.put("f", []byte("old"))
	check(t, cluster.Client().AllowSnapshots(t.Context(), r.other.HomeDir()))
	_, err := r.other.CreateSnapshot(t.Context(), r.other.HomeDir(), "s")
	check(t, err)
	r.ok("echo new >m/f && ls m/.snapshot && cp m/.snapshot/s/f m/f", "s")
	r.holds("f", []byte("old"))
	r.fails("rm -f m/.snapshot/s/f", "Read-only file system")
}

func TestMissingDevice(t *testing.T) {
	if err := checkDevice(filepath.Join(t.TempDir(), "fuse")); err == nil || !strings.Contains(err.Error(), "modprobe fuse") {
		t.Fatalf("got %v, want advice", err)
	}
}
