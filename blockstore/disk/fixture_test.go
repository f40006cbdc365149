package disk

import (
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/net/hadoop/checksum"
)

var newFixture = flag.String("new-fixture", "", "write an image of the current format to this file")

var fixtureReplicas = []block.Replica{
	{ID: 1, Generation: 1, Finalized: true},
	{ID: 2, Generation: 1, Length: 1000, Finalized: true},
	{ID: 3, Generation: 1, Length: 1_200_003, Finalized: true},
	{ID: 4, Generation: 7, Length: 30_001},
}

// pattern compresses well, and yet differs from chunk to chunk.
func pattern(id block.ID, length int64) []byte {
	p := make([]byte, length)
	for i := range p {
		p[i] = byte(int(id) + i/chunk%251)
	}
	return p
}

// TestOldImagesOpen holds every version to the images that earlier ones wrote.
// Add images; never replace one.
func TestOldImagesOpen(t *testing.T) {
	if *newFixture != "" {
		writeFixture(t, *newFixture)
	}
	for _, name := range []string{"version1.img.gz"} {
		packed, err := os.ReadFile(filepath.Join("testdata", name))
		check(t, err)
		unpacker, err := gzip.NewReader(bytes.NewReader(packed))
		check(t, err)
		image, err := io.ReadAll(unpacker)
		check(t, err)
		path := filepath.Join(t.TempDir(), "disk.img")
		check(t, os.WriteFile(path, image, 0o600))

		s := openImage(t, path)
		if got := s.Replicas(); len(got) != len(fixtureReplicas) || s.ClusterID() != "fixture" {
			t.Errorf("%s holds %+v for the cluster %q", name, got, s.ClusterID())
		}
		for _, want := range fixtureReplicas {
			if !slices.Contains(s.Replicas(), want) {
				t.Errorf("%s lacks %+v", name, want)
			}
			wantContent(t, s, want.ID, pattern(want.ID, want.Length))
		}
		check(t, put(s, 9, pattern(9, unit)))
	}
}

func writeFixture(t *testing.T, path string) {
	device := formatted(t, MinSize, 1)
	s := open(t, device)
	check(t, errors.Join(s.Claim("fixture"), put(s, 5, pattern(5, unit))))
	for _, r := range fixtureReplicas[:3] {
		check(t, put(s, r.ID, pattern(r.ID, r.Length)))
	}
	forceCheckpoint(t, s)
	data := pattern(4, 40_000)
	w, err := s.Create(4, 1, checksum.CRC32)
	check(t, err)
	check(t, errors.Join(w.Append(data, nil), w.Finalize(), remove(s, 5)))
	w, err = s.Reopen(4, 7, 20_000)
	check(t, err)
	check(t, errors.Join(w.Append(data[20_000:30_001], nil), w.Sync()))

	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err = packer.Write(device.Peek(0, MinSize))
	check(t, errors.Join(err, packer.Close(), os.WriteFile(path, packed.Bytes(), 0o666)))
}
