package input

import (
	"errors"
	"slices"

	"github.com/sluice/sluice/blockstore/vfs"
)

// A Listing is the files of one source, and how its tasks share them.
type Listing struct {
	Files  []File
	Heap   Heap
	Splits []Split
}

// A Manifest is a [Listing] of files on clusters, in a form that can be sent.
// It leaves out where their blocks are, which changes.
type Manifest struct {
	Files  []manifestFile
	Heap   Heap
	Splits [][]manifestPiece
}

type manifestFile struct {
	Prefix, Name    string
	Size, BlockSize int64
	Cluster, Origin int
	Whole           bool
}

type manifestPiece struct {
	File       int
	Start, End int64
}

// Manifest returns the listing in the form that can be sent. others are the URIs of
// its clusters besides the job's own.
func (l Listing) Manifest(others ...string) Manifest {
	m := Manifest{Heap: l.Heap, Splits: make([][]manifestPiece, len(l.Splits))}
	numbers := make(map[File]int, len(l.Files))
	for i, file := range l.Files {
		numbers[file] = i
		cluster := 1 + slices.Index(others, file.Path.FS.URI())
		m.Files = append(m.Files, manifestFile{file.Path.Prefix, file.Path.Name, file.Size, file.BlockSize, cluster, file.Origin, file.Whole})
	}
	for i, split := range l.Splits {
		for _, piece := range split {
			m.Splits[i] = append(m.Splits[i], manifestPiece{numbers[piece.File], piece.Start, piece.End})
		}
	}
	return m
}

// Listing returns the manifest's files as those of the given clusters, whatever their
// names say. The job's own comes first.
func (m Manifest) Listing(clusters ...vfs.Cluster) (Listing, error) {
	l := Listing{Heap: m.Heap, Splits: make([]Split, len(m.Splits))}
	for _, file := range m.Files {
		if file.Cluster < 0 || file.Cluster >= len(clusters) {
			return Listing{}, errors.New("a file is on a cluster that is not listed")
		}
		path := vfs.Path{FS: clusters[file.Cluster], Name: file.Name, Prefix: file.Prefix}
		l.Files = append(l.Files, File{Path: path, Size: file.Size, BlockSize: file.BlockSize, Origin: file.Origin, Whole: file.Whole})
	}
	for i, split := range m.Splits {
		for _, piece := range split {
			if piece.File < 0 || piece.File >= len(l.Files) {
				return Listing{}, errors.New("a split names a file that is not listed")
			}
			l.Splits[i] = append(l.Splits[i], Piece{l.Files[piece.File], piece.Start, piece.End})
		}
	}
	return l, nil
}
