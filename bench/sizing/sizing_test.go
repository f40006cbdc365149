package sizing

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func typed(value float64) Figure { return Figure{Value: value, Source: Typed} }

func near(got, want, tolerance float64) bool { return math.Abs(got/want-1) <= tolerance }

func mustSize(t *testing.T, in Inputs) *Report {
	t.Helper()
	r, err := Size(in)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestWorkedExample(t *testing.T) {
	// 465 TB after a year, halved, thrice: 703 TB, on nodes that take 76.8 TB each.
	r := mustSize(t, Inputs{Data: typed(100e12), Growth: typed(1e12), Compression: typed(2), FileSize: typed(1e6)})
	if r.Nodes != 11 || r.Disks != 11 || r.BindingLimit != "capacity" || !r.Fits {
		t.Errorf("%d nodes of %d disks for %s, want 11 of 11 for capacity", r.Nodes, r.Disks, r.BindingLimit)
	}
	if !near(*r.DaysUntilFull, 365.7, 0.001) || !near(*r.RebuildSeconds, 60+63.9e12/(10*50e6), 0.001) || !near(float64(r.NameNodeMemory), 232.5e6*270, 0.001) {
		t.Errorf("full in %v days, rebuilt in %v s, with a NameNode of %d bytes", *r.DaysUntilFull, *r.RebuildSeconds, r.NameNodeMemory)
	}
}

func TestNamesTheLimit(t *testing.T) {
	for _, tt := range []struct {
		limit, bound string
		in           Inputs
	}{
		{"replication", "disks", Inputs{Data: typed(30e12)}},
		{"deadline", "disks", Inputs{Data: typed(30e12), Deadline: typed(600)}},
		{"deadline", "cores", Inputs{Data: typed(30e12), Deadline: typed(600), Cores: typed(1), DiskRead: typed(3e9), DiskWrite: typed(3e9)}},
		{"deadline", "network", Inputs{Data: typed(30e12), Deadline: typed(600), Network: typed(125e6)}},
		{"rebuild", "disks", Inputs{Data: typed(30e12), RebuildWithin: typed(3600)}},
		{"sort space", "disks", Inputs{Sort: typed(1e15), Replication: typed(3)}},
	} {
		if r := mustSize(t, tt.in); r.BindingLimit != tt.limit || r.SortBound != tt.bound {
			t.Errorf("the limit is %s and the sort is bound by the %s, want %s and %s", r.BindingLimit, r.SortBound, tt.limit, tt.bound)
		}
	}
}

func TestRefusals(t *testing.T) {
	for want, in := range map[string]Inputs{
		"say how much data":        {},
		"raise --replication to 3": {Data: typed(1), Replication: typed(2), Failures: typed(2)},
		"need as many nodes":       {Data: typed(1), Replication: typed(3), Nodes: typed(2)},
		"is enough to sort":        {Data: typed(1e15), Deadline: typed(0.01)},
		"goes up to 100,000":       {Data: typed(1), Nodes: typed(1e6)},
	} {
		if _, err := Size(in); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Size = %v, want %q", err, want)
		}
	}
}

// These are real sorts of 200 MB on local clusters, which shaped the model.
func TestKeepsToRecordedSorts(t *testing.T) {
	for _, tt := range []struct {
		nodes, disks, megabytesPerSecond, replicas, mebibytes float64
		compress                                              string
		seconds                                               float64
	}{
		{1, 1, 30, 1, 1024, "none", 13.60},
		{6, 1, 5, 1, 1024, "none", 15.43},
		{1, 4, 8, 1, 1024, "none", 14.18},
		{2, 3, 5, 1, 1024, "none", 15.44},
		{3, 2, 10, 3, 1024, "none", 15.36},
		{2, 2, 12, 1, 96, "none", 20.04},
		{1, 1, 40, 1, 128, "lz4", 12.73},
		{1, 1, 40, 1, 128, "auto", 14.25},
	} {
		rate := typed(tt.megabytesPerSecond * 1e6)
		r := mustSize(t, Inputs{
			Sort: typed(200e6), OneMachine: true, Cores: typed(2), Nodes: typed(tt.nodes), Disks: typed(tt.disks), DiskRead: rate, DiskWrite: rate,
			Replication: typed(tt.replicas), Memory: typed(tt.mebibytes * (1 << 20)), Compress: tt.compress,
		})
		if !near(r.SortSeconds, tt.seconds, 0.1) {
			t.Errorf("%+v: predicted %.2f s", tt, r.SortSeconds)
		}
	}
}

func TestChoosesTheLeastThatFits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		power := func(name string, from, to float64) Figure {
			return typed(math.Pow(10, rapid.Float64Range(from, to).Draw(t, name)))
		}
		in := Inputs{
			Data: power("data", 3, 17), GrowthShare: power("growth", -2, 1), Deadline: power("deadline", 1, 6), RebuildWithin: power("rebuild", 2, 6),
			DiskSize: power("disk", 10, 14), DiskRead: power("rate", 7, 10), Cores: power("cores", -1, 2), Memory: power("memory", 8, 12),
			Failures: typed(float64(rapid.IntRange(0, 3).Draw(t, "failures"))), Compress: "none",
		}
		r, err := Size(in)
		if err != nil && strings.HasPrefix(err.Error(), "no cluster") {
			return
		}
		if _, notFinite := json.Marshal(r); err != nil || notFinite != nil || !r.Fits {
			t.Fatalf("Size = %+v, %v, %v", r, err, notFinite)
		}
		for _, smaller := range [][2]int{{r.Nodes - 1, 12}, {r.Nodes, r.Disks - 1}} {
			in.Nodes, in.Disks, in.Replication = typed(float64(smaller[0])), typed(float64(smaller[1])), typed(max(3, in.Failures.Value+1))
			if in.SortReplication = typed(1); smaller[1] > 0 {
				if less, err := Size(in); err == nil && less.Fits {
					t.Fatalf("chose %d nodes of %d disks, but %v would do", r.Nodes, r.Disks, smaller)
				}
			}
		}
	})
}

func TestMeasure(t *testing.T) {
	sort := Benchmark{"sort", []byte("\ufeff" + `{"bytes": 2000000000, "hardware": {"nodes": 4, "disks": 8},
		"cluster": {"read_bytes_per_s": 800, "writes": [{"replication": 1, "bytes_per_s": 400}]},
		"phases": [{"name": "teragen", "job_id": "a", "replication": 3, "cpu_seconds": 17.4},
			{"name": "terasort", "job_id": "b", "nodes": 4, "replication": 1, "cpu_seconds": 7.2, "remote_bytes": 1500000000}, {}]}`)}
	stream := Benchmark{"stream", []byte(`{"files": 2, "replicas": 3, "hardware": {"disks": 4}, "write": {"bytes_per_s": 40}, "read": {"bytes_per_s": 90}}`)}
	disks := Benchmark{"disks", []byte(`{"disks": [{"read_bytes_per_s": 9, "write_bytes_per_s": 5}, {"read_bytes_per_s": 7, "write_bytes_per_s": 6}],
		"together": {"read_bytes_per_s": 10, "write_bytes_per_s": 8, "shared": "a controller"}}`)}
	for _, tt := range []struct {
		name  string
		in    Inputs
		files []Benchmark
		want  [5]float64 // a disk's reads and writes, the controller's reads, and the two costs
	}{
		{"a sort", Inputs{}, []Benchmark{sort}, [5]float64{100, 50, 0, 3, 4}},
		{"QUIC's cost is not TCP's", Inputs{Pipeline: "tcp"}, []Benchmark{sort}, [5]float64{100, 50, 0, 3, 0}},
		{"two streams read two disks", Inputs{}, []Benchmark{stream}, [5]float64{45, 30}},
		{"disks by themselves come first", Inputs{}, []Benchmark{stream, disks}, [5]float64{7, 5, 10}},
		{"what is typed stays", Inputs{DiskRead: typed(1)}, []Benchmark{disks}, [5]float64{1, 5, 10}},
	} {
		in := tt.in
		err := in.Measure(tt.files)
		for i, f := range []Figure{in.DiskRead, in.DiskWrite, in.ControllerRead, in.SortCost, in.ReplicaCost} {
			if err != nil || math.Abs(f.Value-tt.want[i]) > 1e-9 {
				t.Errorf("%s: figure %d is %+v, want %v; %v", tt.name, i, f, tt.want[i], err)
			}
		}
	}
	for _, text := range []string{"", "{}", "[]", "seconds 3", `{"phases": [{"name": "create"}]}`, `{"files": 1, "read": {}}`} {
		if err := new(Inputs).Measure([]Benchmark{{"x", []byte(text)}}); err == nil {
			t.Errorf("%q passed for a benchmark", text)
		}
	}
}
