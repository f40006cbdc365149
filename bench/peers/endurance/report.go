package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// The bounds of the stores that grow by design.
const (
	historyJobs  = 1000
	retryCacheOf = 10 * time.Minute
	raftLogMB    = (2*32 + 2*4) << 20 / mb // what leads to each of the two snapshots, and a segment at each end
)

// The windows are fifths of the run. The stores have the first two to fill.
const (
	windows     = 5
	earlyWindow = 2
	lastWindow  = windows - 1
)

// A report judges a run, and describes it in Markdown.
type report struct {
	*trial
	samples []sample
	text    strings.Builder
	faults  []error
}

func (r *report) printf(format string, args ...any) { fmt.Fprintf(&r.text, format, args...) }

// series returns a gauge's values from the start of one window to the end of another.
func (r *report) series(process string, g gauge, first, last int) (values []float64) {
	for _, s := range r.samples {
		if window := int(s.at * windows / r.length); s.process == process && s.gauge == g.name && first <= window && window <= last {
			values = append(values, s.value)
		}
	}
	return values
}

func percentile(values []float64, n int) float64 {
	return slices.Sorted(slices.Values(values))[len(values)*n/100]
}

// grew needs both ends of the range to rise, as a leak makes them. Either jumps by itself: the high
// one with the work in progress, and the low one when a daemon is quiet and returns its free memory.
func (g gauge) grew(early, last []float64) bool {
	rose := func(n int) bool { return percentile(last, n) > percentile(early, n)*1.1+g.slack }
	return rose(10) && rose(90)
}

func (r *report) growth() {
	window := r.length / windows
	r.printf("### Endurance: %v of mixed load\n\nThe median from %v to %v → that from %v to the end.\n\n| |",
		r.length, earlyWindow*window, (earlyWindow+1)*window, lastWindow*window)
	for _, p := range r.processes() {
		r.printf(" %s |", p.Name)
	}
	r.printf("\n| --- |%s\n", strings.Repeat(" ---: |", len(r.processes())))
	for _, g := range gauges {
		if g.slack == 0 {
			continue
		}
		r.printf("| %s |", g.name)
		cells := 0
		for _, p := range r.processes() {
			early, last := r.series(p.Name, g, earlyWindow, earlyWindow), r.series(p.Name, g, lastWindow, lastWindow)
			if len(early) == 0 || len(last) == 0 {
				r.printf(" |")
				continue
			}
			cells++
			from, to := percentile(early, 50), percentile(last, 50)
			cell := fmt.Sprint(math.Round(from*10)/10, " → ", math.Round(to*10)/10)
			if g.grew(early, last) {
				r.faults = append(r.faults, fmt.Errorf("%s grew in %s: %s", g.name, p.Name, cell))
				cell = "**" + cell + "**"
			}
			r.printf(" %s |", cell)
		}
		r.printf("\n")
		if cells == 0 {
			r.faults = append(r.faults, fmt.Errorf("%s was not sampled in both windows", g.name))
		}
	}
}

// stores accounts for what grows by design. One that was still filling in the early window can explain growth.
func (r *report) stores(mix []*activity) {
	var jobs, cuts int
	var longestRaftLog, longestOwnLog float64
	for _, a := range mix {
		if a.isJob {
			jobs += a.done
		}
	}
	for _, p := range r.processes() {
		log := r.series(p.Name, raftLog, 0, lastWindow)
		for i := range log {
			longestRaftLog = max(longestRaftLog, log[i])
			if p.Leader && i > 0 && log[i] < log[i-1] {
				cuts++
			}
		}
		longestOwnLog = slices.Max(append(r.series(p.Name, ownLog, lastWindow, lastWindow), longestOwnLog))
	}
	if longestRaftLog > raftLogMB {
		r.faults = append(r.faults, fmt.Errorf("a Raft log reached %.0f MB, past its bound of %.0f MB", longestRaftLog, raftLogMB))
	}
	full := func(after time.Duration) string {
		if after > earlyWindow*r.length/windows {
			return "not full before the early window"
		}
		return fmt.Sprint("full after ", after.Round(time.Second))
	}
	r.printf("\n| Grows by design | Bound | In this run |\n| --- | --- | --- |\n")
	r.printf("| Job history, and jobs' logs | %d jobs | %d jobs, so %s |\n", historyJobs, jobs, full(r.length/time.Duration(max(jobs, 1))*historyJobs))
	r.printf("| Retry cache | %v of calls | %s |\n", retryCacheOf, full(retryCacheOf))
	r.printf("| Raft log | %.0f MB | at most %.0f MB; cut %d times |\n", raftLogMB, longestRaftLog, cuts)
	r.printf("| A daemon's own log | none | at most %.2f MB |\n", longestOwnLog)
}

func (r *report) work(mix []*activity) {
	r.printf("\n| Work | Done | Failed |\n| --- | ---: | ---: |\n")
	for _, a := range mix {
		r.printf("| %s | %d | %d |\n", a.name, a.done, a.failed)
		if a.failed > 0 {
			r.faults = append(r.faults, fmt.Errorf("%s: %d failed", a.name, a.failed))
		}
	}
	var seconds float64
	for _, p := range r.processes() {
		if used := r.series(p.Name, cpuTime, 0, lastWindow); len(used) > 0 {
			seconds += used[len(used)-1] - used[0]
		}
	}
	r.printf("\nThe daemons and the client used %.2f cores, not counting the jobs' own processes.\n\n", seconds/r.length.Seconds())
}
