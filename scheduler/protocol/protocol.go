// Package protocol holds the messages of the scheduler's three conversations:
// users and masters with the ResourceManager (jobs.proto), that with the nodes
// (nodes.proto), and a job's master with its workers (tasks.proto).
package protocol

//go:generate sh -c "protoc --plugin=$(go tool -n protoc-gen-go) --plugin=$(go tool -n protoc-gen-go-grpc) --go_out=paths=source_relative:. --go-grpc_out=paths=source_relative:. jobs.proto nodes.proto tasks.proto"

import (
	"path"
	"strconv"
	"strings"
)

// Jobs is the name in Hadoop IPC of the protocol in jobs.proto.
const Jobs = "sluice.Jobs"

// The methods of [Jobs].
const (
	Describe = "describe"
	Submit   = "submit"
	Watch    = "watch"
	Kill     = "kill"
	List     = "list"
	ReadLogs = "readLogs"
	Ask      = "ask"
	Await    = "await"
	Finish   = "finish"
)

const (
	// PlanVersion changes whenever a master or a worker could misread another
	// release's [Plan] or messages.
	PlanVersion = 1

	// MaxInline is how many bytes of files a job may carry in its messages.
	MaxInline = 64 << 10

	// MaxCommands is the most containers of a [CommandJob].
	MaxCommands = 10_000

	// MaxPayloads is how many bytes the tasks of one stage may broadcast or return.
	MaxPayloads = 128 << 20

	// MaxSpareBroadcasts is how many bytes of broadcasts a worker is left with that
	// only a task that runs again would read.
	MaxSpareBroadcasts = 4 << 20

	// MaxMessage bounds the messages between a master and a worker.
	MaxMessage = 1 << 30
)

// JobsDir returns the directory on the cluster in which each of a user's jobs has
// one, named by its ID, for the files that are too large for its messages.
func JobsDir(user string) string { return path.Join("/user", user, ".sluice/jobs") }

// StagingRoot returns the hidden directory beside a job's output. The
// ResourceManager makes it, and removes it when the job ends.
func StagingRoot(output, job string) string {
	return path.Join(path.Dir(output), ".sluice-staging-"+job)
}

// StagingDir returns the directory that an epoch's master fills, and that becomes
// the output. The ResourceManager makes it, and removes that of the epoch before.
func StagingDir(output, job string, epoch uint32) string {
	return path.Join(StagingRoot(output, job), strconv.FormatUint(uint64(epoch), 10))
}

// EpochName names an epoch in its certificate, and to the nodes that hold its
// map output.
func EpochName(job string, epoch uint32) string {
	return job + "/" + strconv.FormatUint(uint64(epoch), 10)
}

// LogKey names a stream in a [LogRequest]. It leaves out the job's ID, so that one
// request has room for all the streams of [MaxCommands].
func LogKey(job, container, stream string) string {
	return strings.TrimPrefix(container, job+".") + "/" + stream
}

// TimelineStream names the log in which an epoch's master keeps its timeline.
func TimelineStream(epoch uint32) string { return "timeline" + strconv.FormatUint(uint64(epoch), 10) }

// Ended reports whether the state is final.
func (s State) Ended() bool { return s >= State_STATE_SUCCEEDED }

// Word is how commands and pages name the state, such as "running".
func (s State) Word() string { return strings.ToLower(strings.TrimPrefix(s.String(), "STATE_")) }
