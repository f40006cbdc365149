// Package namenode serves the namespace to HDFS's clients, and directs the
// DataNodes that hold its blocks.
//
// It is the I/O around two state machines. Commands go through a Raft log into a
// [namespace.State], and a client is answered only when its command is on the
// disk and applied. Where the replicas are is never logged: DataNodes report
// that into a [placement.Map] each time they join.
//
// One lock guards both. Queries share it, and nothing waits for a disk or a
// socket while holding it.
package namenode
