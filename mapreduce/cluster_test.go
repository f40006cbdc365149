package mapreduce_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/blockstore/clustertest"
	"github.com/sluice/sluice/mapreduce"
)

const blockSize = mib

// A site is a test's own directory on a cluster.
type site struct {
	*testing.T
	client  *blockstore.Client
	dir     string
	options mapreduce.Options
}

func (s site) path(name string) string { return path.Join(s.dir, name) }

func (s site) put(name, content string) string {
	s.Helper()
	w, err := s.client.Create(s.Context(), s.path(name), blockstore.CreateOptions{BlockSize: blockSize})
	must(s, err)
	_, err = io.WriteString(w, content)
	must(s, errors.Join(err, w.Close()))
	return s.path(name)
}

func (s site) names(dir string) (found []string) {
	s.Helper()
	for info, err := range s.client.List(s.Context(), s.path(dir)) {
		must(s, err)
		found = append(found, info.Name())
	}
	return found
}

// text returns a finished output's files, joined in name order.
func (s site) text(dir string) (joined string) {
	s.Helper()
	names := s.names(dir)
	equal(s, "the first name", names[:1], []string{"_SUCCESS"})
	for _, name := range names {
		content, err := fs.ReadFile(s.client.FS(s.Context()), s.path(dir + "/" + name)[1:])
		must(s, err)
		joined += string(content)
	}
	return joined
}

func copyLines(output string, inputs ...string) *mapreduce.Job {
	lines := mapreduce.Map(mapreduce.ReadLines[string](inputs...), func(_ int64, line string, out *mapreduce.Emitter[string, mapreduce.None]) error {
		out.Emit(line, mapreduce.None{})
		return nil
	})
	return mapreduce.WriteText(lines, output)
}

func TestOnACluster(t *testing.T) {
	client := clustertest.Start(t, clustertest.Options{Nodes: 3}).Client()
	options := small
	options.Cluster = blockstore.Options{NameNode: client.URI(), User: client.User(), BlockSize: blockSize}
	for name, test := range map[string]func(site){
		"lines cross blocks":            linesCrossBlocks,
		"file systems mix":              fileSystemsMix,
		"small files":                   smallFiles,
		"replication":                   replication,
		"a retried task writes once":    aRetriedTaskWritesOnce,
		"a job that ends badly is gone": aJobThatEndsBadlyIsGone,
		"refusals":                      refusals,
	} {
		t.Run(name, func(t *testing.T) { test(site{t, client, "/jobs/" + name, options}) })
	}
}

func linesCrossBlocks(s site) {
	// Blocks end before, inside and after a CRLF, and within a long line.
	var text []byte
	for block, overhang := range []int{2, 1, 0, 50_000} {
		end := (block+1)*blockSize + overhang
		for len(text) < end-100_000 {
			text = fmt.Appendf(text, "line at %d\r\n", len(text))
		}
		text = append(append(text, bytes.Repeat([]byte{'x'}, end-len(text)-2)...), "\r\n"...)
	}
	input, want := s.put("in", string(text)+"last"), strings.ReplaceAll(string(text), "\r", "")+"last\n"
	for _, size := range []int64{blockSize, blockSize * 21 / 20, blockSize / 3, 10 * blockSize} {
		options, output := s.options, fmt.Sprint("out", size)
		options.SplitSize = size
		_, err := copyLines(s.path(output), input).Run(s.Context(), options)
		must(s, err)
		equal(s, output, strings.Split(s.text(output), "\n"), strings.Split(want, "\n"))
	}
}

func fileSystemsMix(s site) {
	var packed strings.Builder
	w := gzip.NewWriter(&packed)
	_, err := io.WriteString(w, "packed\n")
	must(s, errors.Join(err, w.Close()))
	dir := s.TempDir()
	local, plain, gz := writeFile(s, dir, "in", "local\n"), s.put("in", "plain\n"), s.client.URI()+s.put("in.gz", packed.String())

	_, err = copyLines(s.path("out"), "file://"+local+","+plain, gz).Run(s.Context(), s.options)
	must(s, err)
	equal(s, "on the cluster", []string{s.text("out")}, []string{"local\nplain\npacked\n"})

	// Without a cluster in the options, plain paths are local.
	s.Setenv("SLUICE_HOME", s.TempDir())
	s.Setenv("HADOOP_USER_NAME", s.client.User())
	_, err = copyLines(dir+"/out", gz, local).Run(s.Context(), small)
	must(s, err)
	equal(s, "local", parts(s, dir+"/out"), []string{"packed\nlocal\n"})
}

func smallFiles(s site) {
	var want string
	for i := range 30 {
		content := strings.Repeat(fmt.Sprintln(i), i%3)
		s.put(fmt.Sprintf("in/%02d", i), content)
		want += content
	}
	s.put("in/_hidden", "hidden\n")
	for i, input := range []string{"in", "in/*", "{in,missing}/[0-9]?"} {
		_, err := copyLines(s.path(fmt.Sprint(i)), s.path(input)).Run(s.Context(), s.options)
		must(s, err)
		equal(s, input, []string{s.text(fmt.Sprint(i))}, []string{want})
	}
}

func replication(s site) {
	for i, tt := range []struct{ job, options, want int }{{0, 0, 3}, {1, 0, 1}, {1, 2, 2}} {
		job, options := mapreduce.WriteText(numbers(10), s.path(fmt.Sprint(i))), s.options
		job.Replication, options.Replication = tt.job, tt.options
		summary, err := job.Run(s.Context(), options)
		must(s, err)
		blocks, err := s.client.Blocks(s.Context(), s.path(fmt.Sprint(i, "/part-m-00000")))
		must(s, err)
		if uri := s.client.URI() + s.path(fmt.Sprint(i)); summary.Replication != tt.want || summary.OutputURI != uri {
			s.Errorf("%+v: the summary says %d replicas in %s", tt, summary.Replication, summary.OutputURI)
		}
		info, err := s.client.Stat(s.Context(), s.path(fmt.Sprint(i, "/part-m-00000")))
		if must(s, err); info.Replication() != tt.want || len(blocks[0].Nodes) > tt.want {
			s.Errorf("%+v: the file wants %d replicas, and has %d", tt, info.Replication(), len(blocks[0].Nodes))
		}
	}
}

// interruptedAt passes records on, and asks interrupt about one when more than
// a block of them has been written.
func interruptedAt(interrupt func() error) mapreduce.Dataset[int64, int64] {
	return mapreduce.Map(numbers(400_000), func(key, value int64, out *mapreduce.Emitter[int64, int64]) error {
		if out.Emit(key, value); key == 190_000 {
			return interrupt()
		}
		return nil
	})
}

func aRetriedTaskWritesOnce(s site) {
	var calls atomic.Int32
	s.options.Maps = 2
	summary, err := mapreduce.WriteText(interruptedAt(func() error {
		if calls.Add(1) == 1 {
			return errors.New("try again")
		}
		return nil
	}), s.path("out")).Run(s.Context(), s.options)
	must(s, err)
	equal(s, "names", s.names("out"), []string{"_SUCCESS", "part-m-00000", "part-m-00001"})
	equal(s, "failures and lines", []int{summary.FailedAttempts, strings.Count(s.text("out"), "\n")}, []int{1, 400_000})
}

func aJobThatEndsBadlyIsGone(s site) {
	cause := errors.New("the cause")
	s.options.Maps = 2
	ctx, cancel := context.WithCancelCause(s.Context())
	defer cancel(nil)
	for _, interrupt := range []func() error{func() error { return cause }, func() error { cancel(cause); return nil }} {
		if _, err := mapreduce.WriteText(interruptedAt(interrupt), s.path("out")).Run(ctx, s.options); !errors.Is(err, cause) {
			s.Fatalf("error = %v, want %v", err, cause)
		}
		equal(s, "what is left", s.names("."), nil)
	}
}

func refusals(s site) {
	input, local := s.put("in", "text\n"), writeFile(s, s.TempDir(), "local", "text\n")
	_, err := copyLines(input, input).Run(s.Context(), s.options)
	wantError(s, err, "output "+input+" already exists")

	_, err = copyLines(s.path("out"), local).Run(s.Context(), s.options)
	wantError(s, err, s.client.URI()+local, "file://"+local, "--local")
	if _, err = copyLines(s.path("out"), s.path("missing*")).Run(s.Context(), s.options); !errors.Is(err, fs.ErrNotExist) {
		s.Errorf("error = %v, want %v", err, fs.ErrNotExist)
	}
	wantError(s, err, "on the cluster", "check the path")

	job := copyLines(s.path("out"), input)
	job.OutputBytes = 4e18
	_, err = job.Run(s.Context(), s.options)
	wantError(s, err, "the cluster is too full", "needs 4.0 EB")
	equal(s, "what is left", s.names("."), []string{"in"})
}

func TestAnUnreachableClusterIsNotReplacedByLocalFiles(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, listener.Close())
	dir, options := t.TempDir(), small
	options.Cluster.NameNode = listener.Addr().String()
	_, err = copyLines(filepath.Join(dir, "out"), writeFile(t, dir, "in", "text\n")).Run(t.Context(), options)
	if err == nil || !strings.Contains(err.Error(), options.Cluster.NameNode) || slices.Contains(names(t, dir), "out") || errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("error = %v, and the directory holds %v", err, names(t, dir))
	}
}
