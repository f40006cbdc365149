package localcluster

import (
	"time"

	"github.com/sluice/sluice/blockstore/admin"
)

// Status describes the cluster. The counts are zero unless it is Up.
type Status struct {
	URI string `json:"hdfs_uri"`
	Dir string `json:"dir"`

	// WebURL opens the cluster's pages as the caller, and so is a secret.
	WebURL string `json:"web_url"`

	// Up means that the leading NameNode has answered. Problem says why none has.
	Up      bool   `json:"up"`
	Problem string `json:"problem,omitempty"`

	// SafeMode says why writes are refused, if they are.
	SafeMode string `json:"safe_mode,omitempty"`

	// DeletionsHeld says why nothing is deleted, after a restore. The namespace
	// never allocated the unknown blocks, whose bytes count every replica.
	DeletionsHeld string `json:"deletions_held,omitempty"`
	UnknownBlocks int64  `json:"unknown_blocks"`
	UnknownBytes  int64  `json:"unknown_bytes"`

	admin.Counts

	NameNodes []NameNodeStatus `json:"namenodes"`
	DataNodes []DataNodeStatus `json:"datanodes"`
	Queues    []QueueStatus    `json:"queues"`
}

// Process describes a daemon. PID is 0 if it is not running, and only one that
// is Local to this host has that and the files.
type Process struct {
	Name    string `json:"name"`
	Local   bool   `json:"local"`
	PID     int    `json:"pid"`
	Address string `json:"address"`
	Config  string `json:"config"`
	Log     string `json:"log"`

	// WebAddress is the HTTP port, at which it is scraped.
	WebAddress string `json:"web_address,omitempty"`
}

// NameNodeStatus describes a NameNode, which is live if the leader reaches it.
// It becomes a voter when it has caught up.
type NameNodeStatus struct {
	Process
	ID     string `json:"id"`
	Leader bool   `json:"leader"`
	Voter  bool   `json:"voter"`
	Live   bool   `json:"live"`
}

// DataNodeStatus describes a DataNode, which is live if the NameNode uses it.
type DataNodeStatus struct {
	Process
	Rack  string       `json:"rack"`
	Live  bool         `json:"live"`
	Disks []DiskStatus `json:"disks"`

	Draining bool `json:"draining"`

	// RunsJobs means that its NodeManager has joined. If not, it offers nothing.
	RunsJobs bool    `json:"runs_jobs"`
	Memory   int64   `json:"memory_bytes"`
	Cores    float64 `json:"cores"`
	Use
}

// DiskStatus describes a disk. State is ok, slow, hung, draining, drained, failed
// or, while its node is not live, offline.
type DiskStatus struct {
	Path     string `json:"path"`
	State    string `json:"state"`
	Failure  string `json:"failure,omitempty"`
	Detail   string `json:"detail,omitempty"`
	Capacity int64  `json:"capacity_bytes"`
	Used     int64  `json:"used_bytes"`
	Free     int64  `json:"free_bytes"`

	// Scrubbed is when its last full pass ended, and Damaged how many replicas it has ever found so.
	Scrubbed time.Time `json:"scrubbed,omitzero"`
	Damaged  int64     `json:"damaged_replicas"`
}
