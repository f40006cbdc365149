package admin

import "github.com/sluice/sluice/blockstore/control"

// Counts are what a cluster holds, as its JSON reports show it.
type Counts struct {
	Files       int64 `json:"files"`
	Directories int64 `json:"directories"`
	Blocks      int64 `json:"blocks"`

	// These count blocks with too few good replicas on live nodes, with only damaged
	// ones, and with none.
	UnderReplicated int64 `json:"under_replicated"`
	Corrupt         int64 `json:"corrupt"`
	Missing         int64 `json:"missing"`
	CopiesInFlight  int64 `json:"copies_in_flight"`
}

// CountsOf returns zeros for a nil status.
func CountsOf(s *control.ClusterStatus) Counts {
	return Counts{
		Files: s.GetFiles(), Directories: s.GetDirectories(), Blocks: s.GetBlocks(),
		UnderReplicated: s.GetUnderReplicated(), Corrupt: s.GetCorrupt(), Missing: s.GetMissing(), CopiesInFlight: s.GetCopiesInFlight(),
	}
}
