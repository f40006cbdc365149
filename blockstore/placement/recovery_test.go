package placement

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/blockstore/namespace"
)

// Each case lists what n0, n1 and n2 say: a state and a length, "none", or
// "away" or "lost" for no answer. An append began at 100, without n2.
func TestVerdict(t *testing.T) {
	type setting int
	const (
		appended setting = 1 << iota
		restarted
		flushed // the writer has told the NameNode of 150 bytes
	)
	for _, tt := range []struct {
		name       string
		setting    setting
		says, want string
	}{
		{"the shortest member has all that was acknowledged", 0, "open 30, open 20, open 25", "20 on n0 n1 n2"},
		{"a finalized length is kept", 0, "open 20, final 30, open 30", "30 on n1 n2"},
		{"one member that has not restarted is enough", 0, "restarted 5, open 20, away", "20 on n1"},
		{"an older generation is left out", 0, "old 5, open 20, open 20", "20 on n1 n2"},
		{"a restarted member waits for a better one", 0, "restarted 5, away, lost", "waiting for n1"},
		{"of restarted members the longest counts", 0, "restarted 5, restarted 9, lost", "9 on n1"},
		{"a power cut may take flushed bytes", flushed, "restarted 5, restarted 9, none", "9 on n1"},
		{"a block that nobody has is dropped", flushed, "none, none, lost", "0 on"},
		{"but not while a member may return", 0, "none, none, away", "waiting for n2"},
		{"nor when no member has answered", 0, "lost, lost, lost", "waiting for n0, n1, n2"},
		{"nor when a lost node may have been the whole pipeline", restarted, "lost, none, none", "waiting for n0"},
		{"or all that was left of it", restarted | flushed, "lost, old 5, old 5", "waiting for n0"},
		{"but when all nodes have answered", restarted, "none, none, none", "0 on"},
		{"yet never when it held closed data", appended, "none, none, none", "no DataNode has all"},
		{"a node that missed an append is left out", appended, "open 200, open 210, final 100", "200 on n0 n1"},
		{"even when it alone is left", appended, "lost, lost, final 100", "waiting for n0, n1"},
		{"an append that never began", appended, "final 100, away, final 100", "100 on n0"},
		{"an unknown pipeline gives the longest", appended | restarted, "open 200, open 210, final 100", "210 on n1"},
		{"and waits rather than trust a finalized replica", appended | restarted, "away, lost, final 100", "waiting for n0"},
		{"even for lost nodes", appended | restarted, "lost, lost, final 100", "waiting for n0, n1"},
		{"unless a member has answered", appended | restarted, "lost, restarted 100, final 100", "100 on n1 n2"},
		{"or every node", appended | restarted, "final 100, final 100, final 100", "100 on n0 n1 n2"},
		{"and never takes one that is known to be short", appended | restarted | flushed, "lost, lost, final 100", "waiting for n0, n1"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			w := newWorld(t, "aaa")
			w.begin("/f", 3, w.nodes...)
			if tt.setting&appended != 0 {
				w.write("/f", 3, w.nodes...)
				w.Leave(w.nodes[2])
				w.apply(&namespace.Append{Path: "/f", Holder: "w"})
			}
			if tt.setting&flushed != 0 {
				w.apply(&namespace.Fsync{File: namespace.FileRef{Path: "/f"}, Holder: "w", LastBlockLength: 150})
			}
			if tt.setting&restarted != 0 {
				w.restart()
			}
			b := w.apply(&namespace.BeginRecovery{File: namespace.FileRef{Path: "/f"}}).Block
			var testimonies []Testimony
			for i, says := range strings.Split(tt.says, ", ") {
				var state string
				testimony := Testimony{Node: w.nodes[i]}
				_, _ = fmt.Sscan(says, &state, &testimony.Length)
				switch w.Leave(testimony.Node); state {
				case "lost":
					w.Lose(testimony.Node)
					continue
				case "away":
					continue
				case "none":
				default:
					testimony.Replica = block.Replica{
						ID: b.ID, Generation: b.Generation - uint64(flags(state == "old")), Length: testimony.Length, Finalized: state == "final",
					}
					testimony.Restarted = state == "restarted"
				}
				w.join(testimony.Node)
				testimonies = append(testimonies, testimony)
			}
			length, nodes, err := w.Verdict(b, testimonies)
			got := strings.TrimSpace(fmt.Sprint(length, " on ", names(nodes)))
			if got != tt.want && (err == nil || !strings.HasPrefix(err.Error(), tt.want)) || err != nil && got == tt.want {
				t.Fatalf("got %s (%v), want %s", got, err, tt.want)
			}
		})
	}
}
