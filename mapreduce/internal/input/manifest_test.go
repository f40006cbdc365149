package input

import (
	"reflect"
	"testing"

	"github.com/sluice/sluice/blockstore/vfs"
)

func TestAManifestKeepsWhatTasksMustKnowOfFiles(t *testing.T) {
	listing := Listing{Files: []File{local("a", 300), local("a", 300)}}
	listing.Files[1].Origin, listing.Files[1].Whole = 1, true
	listing.Splits = Cut(listing.Files, 100)
	manifest := listing.Manifest()
	for i := range listing.Files {
		listing.Files[i].Path.FS = vfs.Cluster{}
	}
	listing.Splits = Cut(listing.Files, 100)
	if got, err := manifest.Listing(vfs.Cluster{}); err != nil || !reflect.DeepEqual(got, listing) {
		t.Fatalf("got %v, %v; want %v", got, err, listing)
	}
}
