package main

import (
	"fmt"
	"math"
	"runtime"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/sluice/sluice/blockstore/namenode"
	"github.com/sluice/sluice/scheduler/dag"
)

// An outcome is what happened on the simulated clock. It follows from the seed.
type outcome struct {
	maps, reducers              int
	counts                      dag.Counts
	localities                  [dag.OffRack + 1]int
	lostAt, jobTime, repairTime time.Duration
	repairedBytes               int64
	cutBytes, viewBytes         int64 // that the master has sent
}

// A result adds what the real code has cost.
type result struct {
	config
	outcome
	scheduling, allotting, placing, repairing meter
	masterMemory                              int64
}

// A meter adds up the real time that is spent in some code.
type meter struct {
	decisions      int
	spent, longest time.Duration

	// The present simulated second, what has been spent in it, and the most in any.
	at, second, busiest time.Duration
}

var began = time.Now()

func (m *meter) time(now time.Duration, f func()) {
	start := time.Since(began) // which reads one clock, where Now reads two
	f()
	took := time.Since(began) - start
	if now >= m.at+time.Second {
		m.at, m.second = now, 0
	}
	m.spent, m.second = m.spent+took, m.second+took
	m.longest, m.busiest = max(m.longest, took), max(m.busiest, m.second)
}

// masterHeap estimates, from the heap profile, the live memory of the job and its plan.
func masterHeap() (bytes int64) {
	runtime.GC()
	count, _ := runtime.MemProfile(nil, false)
	records := make([]runtime.MemProfileRecord, 2*count+100)
	count, _ = runtime.MemProfile(records, false)
	for _, r := range records[:count] {
		frames := runtime.CallersFrames(r.Stack())
		for more := true; more; {
			var frame runtime.Frame
			if frame, more = frames.Next(); strings.Contains(frame.Function, "/scheduler/dag.") || strings.HasSuffix(frame.Function, "(*simulation).plan") {
				sampled := 1 - math.Exp(-float64(r.AllocBytes/r.AllocObjects)/float64(runtime.MemProfileRate))
				bytes, more = bytes+int64(float64(r.InUseBytes())/sampled), false
			}
		}
	}
	return bytes
}

func count(n int) string { return humanize.Comma(int64(n)) }

func seconds(d time.Duration) string { return fmt.Sprintf("%.0f s", d.Seconds()) }

func (m meter) String() string {
	return fmt.Sprintf("%s a second (%s in %.2f s); busiest second %d ms, longest call %d ms",
		count(int(float64(m.decisions)/m.spent.Seconds())), count(m.decisions), m.spent.Seconds(), m.busiest.Milliseconds(), m.longest.Milliseconds())
}

// rows returns the figures, each after its name.
func (r result) rows() [][2]string {
	l, survivors := r.localities, r.nodes*(r.racks-1)/r.racks
	percent := 100 / float64(l[dag.NodeLocal]+l[dag.RackLocal]+l[dag.OffRack])
	throttled := time.Duration(float64(r.repairedBytes) / float64(survivors) / namenode.DefaultRepairRate * float64(time.Second))
	return [][2]string{
		{"Simulated: a sort that loses a rack", fmt.Sprintf("%s nodes in %d racks, %s", count(r.nodes), r.racks, humanize.Bytes(uint64(r.bytes())))},
		{"---", "---"},
		{"Maps, reducers", count(r.maps) + ", " + count(r.reducers)},
		{"The rack is lost after, and the job ends after", seconds(r.lostAt) + ", " + seconds(r.jobTime)},
		{"Tasks run again, attempts killed, speculative", count(r.counts.Rerun) + ", " + count(r.counts.Killed) + ", " + count(r.counts.Speculative)},
		{"Maps on a node with their input, in its rack", fmt.Sprintf("%.1f%%, %.1f%%", float64(l[dag.NodeLocal])*percent, float64(l[dag.RackLocal])*percent)},
		{"Ranges, and views, that the master sends", humanize.Bytes(uint64(r.cutBytes)) + ", " + humanize.Bytes(uint64(r.viewBytes))},
		{"Repair, from the loss", seconds(r.repairTime) + " for " + humanize.Bytes(uint64(r.repairedBytes))},
		{"Its limit: the timeouts, then every throttle full", seconds(silence + repairAfter + throttled)},
		{"Real memory: the master's plan and job", fmt.Sprintf("%s, %d B a task", humanize.IBytes(uint64(r.masterMemory)), r.masterMemory/int64(r.maps+r.reducers))},
		{"Real time: attempts assigned (`dag`)", r.scheduling.String()},
		{"Real time: containers granted (`resources`)", r.allotting.String()},
		{"Real time: blocks placed (`placement`)", r.placing.String()},
		{"Real time: copies planned (`placement`)", r.repairing.String()},
	}
}

// table has a column for each result.
func table(results []result) string {
	var text strings.Builder
	for i, row := range results[0].rows() {
		fmt.Fprintf(&text, "| %s |", row[0])
		for _, r := range results {
			fmt.Fprintf(&text, " %s |", r.rows()[i][1])
		}
		text.WriteString("\n")
	}
	return text.String() + "\n"
}
