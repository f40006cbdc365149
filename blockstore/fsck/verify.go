package fsck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/blockstore/admin"
	"github.com/sluice/sluice/blockstore/block"
)

// backlog is how many replicas may wait for one node before the walk does.
const backlog = 4 * admin.MaxVerifyBlocks

// A Verification tells what the DataNodes found when they read their replicas.
type Verification struct {
	Progress

	Damaged   []DamagedReplica `json:"damaged_replicas"`
	Unchecked []UncheckedNode  `json:"unchecked_nodes"`

	// Denied names the files that the user may not read.
	Denied []string `json:"skipped_files"`
}

// Progress counts the replicas that have been read, whether intact or not.
type Progress struct {
	Replicas int64 `json:"replicas"`
	Bytes    int64 `json:"bytes"`
}

// A DamagedReplica fails its checksums, or cannot be read.
type DamagedReplica struct {
	Path    string `json:"path"`
	Block   string `json:"block"`
	Node    string `json:"node"`
	Address string `json:"address"`
	Reason  string `json:"reason"`
}

// An UncheckedNode has replicas of which nothing is known.
type UncheckedNode struct {
	Node     string `json:"node"`
	Address  string `json:"address"`
	Replicas int64  `json:"replicas"`
	Reason   string `json:"reason"` // of the first
}

// Verify has every replica of the finished blocks in a scope read where it lies,
// on all nodes and disks at once. The NameNode replaces those that are damaged.
// Calls of progress do not overlap.
func Verify(ctx context.Context, client *blockstore.Client, scope Scope, progress func(Progress)) (*Verification, error) {
	group, ctx := errgroup.WithContext(ctx)
	v := &verifier{
		operator: client.Extension(admin.Protocol), run: rand.Uint64(), progress: progress,
		result:    Verification{Damaged: []DamagedReplica{}},
		unchecked: map[string]UncheckedNode{}, denied: map[string]bool{},
	}
	defer v.operator.Close() //nolint:errcheck // every call has been answered
	group.Go(func() error {
		queues := map[string]chan replica{}
		report, err := walk(ctx, client, scope, func(info *blockstore.FileInfo, blocks []blockstore.Block) {
			for _, b := range slices.DeleteFunc(blocks, func(b blockstore.Block) bool { return b.Open }) {
				for _, node := range b.Nodes {
					if queues[node.ID] == nil {
						queue := make(chan replica, backlog)
						queues[node.ID] = queue
						group.Go(func() error { return v.serve(ctx, node, queue) })
					}
					select {
					case queues[node.ID] <- replica{info.Path(), b.ID, b.Length}:
					case <-ctx.Done():
					}
				}
			}
		})
		for _, queue := range queues {
			close(queue)
		}
		for _, path := range report.Denied {
			v.note(blockstore.Node{}, replica{path: path}, &admin.Finding{Kind: admin.Finding_DENIED})
		}
		return err
	})
	if err := group.Wait(); errors.Is(err, errors.ErrUnsupported) {
		return nil, fmt.Errorf("only a sluice cluster can verify its replicas: %w", err)
	} else if err != nil {
		return nil, err
	}
	return v.sorted(), nil
}

type replica struct {
	path  string
	block block.ID
	bytes int64
}

type verifier struct {
	operator *blockstore.Extension
	run      uint64
	progress func(Progress)

	mu        sync.Mutex
	result    Verification
	unchecked map[string]UncheckedNode
	denied    map[string]bool
}

// serve keeps a node asked about as many blocks as it may be, so that all its
// disks have work.
func (v *verifier) serve(ctx context.Context, node blockstore.Node, queue <-chan replica) error {
	asked := map[uint64]replica{}
	for {
		for len(asked) == 0 || len(asked) < admin.MaxVerifyBlocks && len(queue) > 0 {
			r, more := <-queue
			if !more {
				return nil
			}
			asked[uint64(r.block)] = r
		}
		var reply admin.VerifyResponse
		request := &admin.VerifyRequest{Run: v.run, Node: node.ID, Blocks: slices.Collect(maps.Keys(asked))}
		if err := v.operator.Call(ctx, admin.Verify, request, &reply); err != nil {
			return err
		}
		for _, finding := range reply.Findings {
			v.note(node, asked[finding.Block], finding)
			delete(asked, finding.Block)
		}
	}
}

func (v *verifier) note(node blockstore.Node, r replica, finding *admin.Finding) {
	v.mu.Lock()
	defer v.mu.Unlock()
	switch finding.Kind {
	case admin.Finding_GONE:
	case admin.Finding_DENIED:
		v.denied[r.path] = true
	case admin.Finding_DAMAGED:
		v.result.Damaged = append(v.result.Damaged, DamagedReplica{r.path, r.block.String(), node.ID, node.Address, finding.Reason})
		fallthrough
	case admin.Finding_INTACT:
		v.result.Replicas++
		v.result.Bytes += r.bytes
		v.progress(v.result.Progress)
	default:
		before := v.unchecked[node.ID]
		v.unchecked[node.ID] = UncheckedNode{node.ID, node.Address, before.Replicas + 1, cmp.Or(before.Reason, finding.Reason)}
	}
}

func (v *verifier) sorted() *Verification {
	r := &v.result
	r.Unchecked = slices.AppendSeq([]UncheckedNode{}, maps.Values(v.unchecked))
	r.Denied = slices.AppendSeq([]string{}, maps.Keys(v.denied))
	slices.Sort(r.Denied)
	slices.SortFunc(r.Unchecked, func(a, b UncheckedNode) int { return cmp.Compare(a.Node, b.Node) })
	slices.SortFunc(r.Damaged, func(a, b DamagedReplica) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Block, b.Block), cmp.Compare(a.Node, b.Node))
	})
	return r
}
