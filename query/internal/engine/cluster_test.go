package engine

import (
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"
	"testing"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/mapreduce"
	"github.com/sluice/sluice/query/internal/aggregate"
	"github.com/sluice/sluice/query/internal/column"
	"github.com/sluice/sluice/query/internal/expr"
	"github.com/sluice/sluice/query/internal/plan"
	"github.com/sluice/sluice/scheduler/protocol"
	"github.com/sluice/sluice/scheduler/schedulertest"
)

func TestOnACluster(t *testing.T) {
	client, lines := schedulertest.Start(t, schedulertest.Options{Nodes: 2, RunWorker: mapreduce.RunWorker}).Client(), linesOf(50_000, numbered)
	w := must(client.Create(t.Context(), "/t", blockstore.CreateOptions{BlockSize: mib}))
	_, err := io.WriteString(w, strings.Join(lines, "\n"))
	check(t, errors.Join(err, w.Close()))
	table, r := scanOf("/t"), newRig(mapreduce.Options{Cluster: blockstore.Options{NameNode: client.URI(), User: client.User()}, Memory: 64 * mib, Reducers: 2})
	defer r.Resolver.Close() //nolint:errcheck // the test is over
	ranThere := func() {
		t.Helper()
		if r.summary().JobID == "" {
			t.Fatalf("the job ran here, as %s", r.summary().EmbeddedBecause)
		}
	}

	counts := &plan.Aggregate{Input: table, Keys: []*expr.Expr{v}, Calls: []aggregate.Call{call("count")}}
	joined := &plan.Join{Left: table, Right: counts, On: must(expr.Call("=", v, expr.Ref(3, bigint)))}
	check(t, r.Show(t.Context(), &plan.Sort{Input: joined, Keys: []plan.SortKey{{Expr: k}}}, nil))
	equal(t, r.lines, linesOf(len(lines), func(i int) string { return lines[i] + lines[i][len(lines[i])-2:] + "\t5000" }))
	ranThere()

	written, err := r.Write(t.Context(), counts, tabbed, "/out", 1)
	if check(t, err); len(written.Files) != 1 || len(must(fs.ReadFile(client.FS(t.Context()), "out/"+written.Files[0].Name))) != 20 {
		t.Fatalf("Write = %+v", written)
	}
	ranThere()

	if err := r.try(t, &plan.Join{Left: counts, Right: table, LeftKeys: []*expr.Expr{k}, RightKeys: []*expr.Expr{k}, Broadcast: true}); !refusesBroadcast(err) {
		t.Fatalf("a broadcast that is too large gave %v", err)
	}
	for info, err := range client.List(t.Context(), path.Dir(protocol.JobsDir(client.User()))) {
		if check(t, err); info.Name() != "jobs" {
			t.Errorf("%s was left behind", info.Name())
		}
	}
}

func TestCommandsAndRegisteredFunctionsStayOutOfDaemons(t *testing.T) {
	if !expr.Exists("twice") {
		check(t, expr.Register("twice", func(n int64) int64 { return 2 * n }))
	}
	table := scanOf("/t")
	for n, want := range map[plan.Node]bool{
		table: false,
		&plan.Limit{Input: selecting(table, must(expr.Call("twice", k)))}:                                                 true,
		&plan.Limit{Input: &plan.Stream{Input: table, Command: "cat", In: tabbed, Out: tabbed, Schema: []column.Field{}}}: true,
	} {
		if got := queryJob(query{Plan: n}).RunsCommands; got != want {
			t.Errorf("RunsCommands = %v for\n%s", got, plan.Describe(n))
		}
	}
}
