package foreigntest

import (
	"bytes"
	"crypto/md5"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"github.com/sluice/sluice/blockstore/clustertest"
	"github.com/sluice/sluice/blockstore/namenode"
	"github.com/sluice/sluice/net/auth"
	"github.com/sluice/sluice/net/hadoop"
)

const blockSize = 1 << 20

func start(t *testing.T) (*clustertest.Cluster, *hdfs.Client) {
	t.Parallel()
	cluster := clustertest.Start(t, clustertest.Options{Racks: 2, NameNode: namenode.Options{BlockSize: blockSize}})
	return cluster, connect(t, cluster, auth.ProcessUser())
}

func connect(t *testing.T, cluster *clustertest.Cluster, user string) *hdfs.Client {
	client, err := hdfs.NewClient(hdfs.ClientOptions{Addresses: []string{cluster.Address}, User: user})
	check(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

func content(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(data)
	return data
}

// finish writes data and closes the file. This client takes it for an error if
// the NameNode asks it to try closing again.
func finish(t *testing.T, w *hdfs.FileWriter, data []byte) {
	t.Helper()
	_, err := w.Write(data)
	check(t, errors.Join(err, w.Close()))
}

func put(t *testing.T, client *hdfs.Client, path string, data []byte) {
	t.Helper()
	w, err := client.Create(path)
	check(t, err)
	finish(t, w, data)
}

func holds(t *testing.T, client *hdfs.Client, path string, want []byte) {
	t.Helper()
	got, err := client.ReadFile(path)
	check(t, err)
	if !bytes.Equal(got, want) {
		t.Fatalf("%s has %d bytes that are not the %d written", path, len(got), len(want))
	}
}

// checksumOf is HDFS's MD5 of MD5s of CRCs.
func checksumOf(data []byte) []byte {
	var digests []byte
	for block := range slices.Chunk(data, blockSize) {
		var sums []byte
		for chunk := range slices.Chunk(block, 512) {
			sums = binary.BigEndian.AppendUint32(sums, crc32.Checksum(chunk, crc32.MakeTable(crc32.Castagnoli)))
		}
		digest := md5.Sum(sums)
		digests = append(digests, digest[:]...)
	}
	padded := 32
	for padded < len(digests) {
		padded *= 2
	}
	digest := md5.Sum(append(digests, make([]byte, padded-len(digests))...))
	return digest[:]
}

func TestWriteReadAndChecksum(t *testing.T) {
	_, client := start(t)
	for _, size := range []int{0, 1, 511, 512, 513, 65536, blockSize, blockSize + 1, 3*blockSize + 4321} {
		path, data := fmt.Sprint("/", size), content(size)
		put(t, client, path, data)
		holds(t, client, path, data)
		r, err := client.Open(path)
		check(t, err)
		sum, err := r.Checksum()
		check(t, errors.Join(err, r.Close()))
		if want := checksumOf(data); !bytes.Equal(sum, want) {
			t.Errorf("the checksum of %d bytes is %x, want %x", size, sum, want)
		}
	}
}

func TestSeek(t *testing.T) {
	_, client := start(t)
	data := content(2*blockSize + 999)
	put(t, client, "/f", data)
	r, err := client.Open("/f")
	check(t, err)
	defer func() { check(t, r.Close()) }()
	for _, offset := range []int{blockSize - 7, 3, len(data) - 700, blockSize, 512, 70000} {
		_, err := r.Seek(int64(offset), io.SeekStart)
		check(t, err)
		got := make([]byte, 700)
		_, err = io.ReadFull(r, got)
		check(t, err)
		if !bytes.Equal(got, data[offset:offset+700]) {
			t.Fatalf("wrong bytes at %d", offset)
		}
	}
}

func TestAppendInsideChunksAndAcrossBlocks(t *testing.T) {
	_, client := start(t)
	data := content(2*blockSize + 5000)
	put(t, client, "/f", nil)
	written := 0
	for _, end := range []int{100, 100, 101, 512, 5000, blockSize, blockSize + 3, len(data)} {
		w, err := client.Append("/f")
		check(t, err)
		finish(t, w, data[written:end])
		written = end
		holds(t, client, "/f", data[:end])
	}
}

// This client appends under the old generation, so only its length gives away a
// replica that was left out.
func TestReplicaThatMissedAnAppendIsNeverRead(t *testing.T) {
	cluster, client := start(t)
	data := content(3000)
	put(t, client, "/f", data[:1000])
	cluster.StopNode(0)
	await(t, "the node to be missed", func() bool { return !cluster.Status().Nodes[index(cluster, 0)].Live })
	w, err := client.Append("/f")
	check(t, err)
	finish(t, w, data[1000:])
	cluster.StartNode(0)
	for range 10 {
		holds(t, client, "/f", data)
	}
	await(t, "its repair", func() bool {
		info, err := cluster.Client().Blocks(t.Context(), "/f")
		return err == nil && len(info[0].Nodes) == 3
	})
	cluster.StopNode(1)
	cluster.StopNode(2)
	holds(t, client, "/f", data)
}

// index returns the position of a node in the cluster's status.
func index(cluster *clustertest.Cluster, node int) int {
	for i, status := range cluster.Status().Nodes {
		if status.Id == cluster.Nodes[node].ID {
			return i
		}
	}
	return -1
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func TestFlushedBytesSurviveTheirWriter(t *testing.T) {
	cluster, client := start(t)
	data := content(blockSize + 2000)
	w, err := client.Create("/log")
	check(t, err)
	written := 0
	for _, end := range []int{10, 700, 701, blockSize + 5, len(data)} {
		_, err := w.Write(data[written:end])
		check(t, errors.Join(err, w.Flush()))
		written = end
	}
	other := cluster.Client()
	await(t, "the flushed bytes", func() bool { // Flush does not wait for acknowledgements
		got, _ := fs.ReadFile(other.FS(t.Context()), "log")
		return bytes.Equal(got, data)
	})
	check(t, other.RecoverLease(t.Context(), "/log"))
	if w.Close() == nil {
		t.Error("the old writer could still close the file")
	}
	holds(t, client, "/log", data)
}

func TestTruncate(t *testing.T) {
	_, client := start(t)
	data := content(2*blockSize + 999)
	put(t, client, "/f", data)
	for _, length := range []int{2*blockSize + 1, 2 * blockSize, 777, 0} {
		done, err := client.Truncate("/f", int64(length))
		check(t, err)
		if want := length%blockSize == 0; done != want {
			t.Fatalf("truncating to %d is done at once: %v", length, done)
		}
		var w *hdfs.FileWriter
		await(t, "the file to close", func() bool {
			w, err = client.Append("/f")
			return err == nil
		})
		finish(t, w, data[length:length+10])
		holds(t, client, "/f", data[:length+10])
	}
	_, err := client.Truncate("/f", 11)
	refused(t, err, fs.ErrInvalid)
}

func TestNames(t *testing.T) {
	cluster, client := start(t)
	check(t, client.MkdirAll("/a/b", 0o755))
	put(t, client, "/a/b/é x", []byte("new"))
	put(t, client, "/a/old", []byte("old"))
	_, err := client.Create("/a/old")
	refused(t, err, fs.ErrExist)
	refused(t, client.Mkdir("/no/parent", 0o755), fs.ErrNotExist)
	refused(t, client.Rename("/absent", "/a/c"), fs.ErrNotExist)
	refused(t, client.Remove("/a"), syscall.ENOTEMPTY)
	check(t, client.Rename("/a/b/é x", "/a/old"))

	cluster.RestartNameNode()
	client = connect(t, cluster, auth.ProcessUser())
	holds(t, client, "/a/old", []byte("new"))
	summary, err := client.GetContentSummary("/a")
	check(t, err)
	if got := fmt.Sprint(summary.FileCount(), summary.DirectoryCount(), summary.Size(), summary.SizeAfterReplication()); got != "1 2 3 9" {
		t.Errorf("files, directories, bytes and replicated bytes are %s", got)
	}
	space, err := client.StatFs()
	check(t, err)
	if space.Capacity == 0 || space.Remaining > space.Capacity {
		t.Errorf("space is %+v", space)
	}
	check(t, client.RemoveAll("/a"))
	_, err = client.Stat("/a")
	refused(t, err, fs.ErrNotExist)
}

func TestListingGoesOnPastOnePage(t *testing.T) {
	_, client := start(t)
	var want []string
	for i := range 1005 {
		want = append(want, fmt.Sprintf("%04d", i))
		check(t, client.Mkdir("/"+want[i], 0o755))
	}
	entries, err := client.ReadDir("/")
	check(t, err)
	if !slices.EqualFunc(entries, want, func(e fs.FileInfo, name string) bool { return e.Name() == name && e.IsDir() }) {
		t.Fatalf("listed %d entries that are not the %d made", len(entries), len(want))
	}
}

func TestPermissions(t *testing.T) {
	cluster, admin := start(t)
	alice, bob := connect(t, cluster, "alice"), connect(t, cluster, "bob")
	refused(t, alice.Mkdir("/top", 0o755), fs.ErrPermission)
	check(t, alice.MkdirAll("/user/alice", 0o755))
	put(t, alice, "/user/alice/f", []byte("hers"))
	holds(t, bob, "/user/alice/f", []byte("hers"))
	refused(t, bob.Remove("/user/alice/f"), fs.ErrPermission)
	refused(t, alice.Chown("/user/alice/f", "bob", ""), fs.ErrPermission)

	check(t, alice.Chmod("/user/alice/f", 0o600))
	_, err := bob.ReadFile("/user/alice/f")
	if refusal := hdfs.Error(nil); !errors.As(err, &refusal) || refusal.Exception() != hadoop.AccessDenied {
		t.Fatalf("reading another's private file gives %v", err)
	}
	check(t, admin.Chown("/user/alice/f", "bob", "staff"))
	holds(t, bob, "/user/alice/f", []byte("hers"))

	when := time.Unix(1_000_000_000, 0)
	check(t, bob.Chtimes("/user/alice/f", when, when))
	info, err := bob.Stat("/user/alice/f")
	check(t, err)
	if file := info.(*hdfs.FileInfo); file.Owner() != "bob" || file.OwnerGroup() != "staff" || file.Mode() != 0o600 || !file.ModTime().Equal(when) {
		t.Errorf("the file is %s:%s, %v, of %v", file.Owner(), file.OwnerGroup(), file.Mode(), file.ModTime())
	}
}
