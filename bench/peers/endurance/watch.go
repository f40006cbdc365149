package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/sluice/sluice/bench/peers/internal/rig"
)

// samplesPerRun is one every five seconds of half an hour.
const samplesPerRun = 360

// A gauge is read from a process's metrics, or is the space that a path in its directory takes.
type gauge struct {
	name, metric, path string
	unit               float64

	// slack is the growth, in units and beyond a tenth, that counts as noise.
	// With none the gauge grows by design, and [report.stores] accounts for it.
	slack float64
}

const mb = 1e6

var gauges = []gauge{
	{name: "RSS (MB)", metric: "process_resident_memory_bytes", unit: mb, slack: 4},
	{name: "heap (MB)", metric: "go_memstats_heap_alloc_bytes", unit: mb, slack: 2},
	{name: "goroutines", metric: "go_goroutines", unit: 1, slack: 3},
	{name: "threads", metric: "go_threads", unit: 1, slack: 4},
	{name: "descriptors", metric: "process_open_fds", unit: 1, slack: 3},
	{name: "replicas (MB)", metric: "sluice_datanode_disk_used_bytes", unit: mb, slack: 8},
	{name: "disk image (MB)", path: "disk-1.img", unit: mb, slack: 32},
	{name: "jobs' logs and files (MB)", path: "work", unit: mb, slack: 1},
	{name: "Raft snapshots (MB)", path: "namespace/snapshots", unit: mb, slack: 4},
	raftLog, ownLog, cpuTime,
}

var (
	raftLog = gauge{name: "Raft log (MB)", path: "namespace/log", unit: mb}
	ownLog  = gauge{name: "own log (MB)", path: "log", unit: mb}
	cpuTime = gauge{name: "CPU (s)", metric: "process_cpu_seconds_total", unit: 1}
)

// self stands for this program, whose client lasts as long as the daemons.
var self = rig.Daemon{Name: "client"}

// A sample is one value of a gauge.
type sample struct {
	at             time.Duration
	process, gauge string
	value          float64
}

func (t *trial) processes() []rig.Daemon {
	return slices.Concat(t.Status.NameNodes, t.Status.DataNodes, []rig.Daemon{self})
}

// watch samples every process until the end.
func (t *trial) watch(ctx context.Context, end time.Time) (samples []sample, err error) {
	csv, err := os.Create(t.csv)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, csv.Close()) }()
	_, err = fmt.Fprintln(csv, "seconds,process,gauge,value")
	for ; err == nil && time.Now().Before(end); err = sleep(ctx, max(t.length/samplesPerRun, time.Second)) {
		at := t.length - time.Until(end)
		for _, p := range t.processes() {
			metrics, err := t.scrape(ctx, p)
			if err != nil {
				return nil, err
			}
			for _, g := range gauges {
				value, ok := g.read(p, metrics)
				if !ok {
					continue
				}
				samples = append(samples, sample{at, p.Name, g.name, value / g.unit})
				if _, err := fmt.Fprintf(csv, "%.0f,%s,%s,%.6g\n", at.Seconds(), p.Name, g.name, value/g.unit); err != nil {
					return nil, err
				}
			}
		}
	}
	return samples, err
}

// scrape adds up each metric's series.
func (t *trial) scrape(ctx context.Context, p rig.Daemon) (sums map[string]float64, err error) {
	var text []byte
	if p == self {
		recorder := httptest.NewRecorder()
		promhttp.Handler().ServeHTTP(recorder, httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil))
		text = recorder.Body.Bytes()
	} else if text, err = t.fetch(ctx, http.MethodGet, p.WebAddress+"/metrics", nil, whole); err != nil {
		return nil, err
	}
	sums = map[string]float64{}
	for line := range strings.SplitSeq(string(text), "\n") {
		if value, err := strconv.ParseFloat(line[strings.LastIndex(line, " ")+1:], 64); err == nil {
			sums[line[:max(0, strings.IndexAny(line, " {"))]] += value
		}
	}
	return sums, nil
}

// read reports false if the process has no such thing.
func (g gauge) read(p rig.Daemon, metrics map[string]float64) (value float64, ok bool) {
	if g.path == "" || p == self {
		value, ok = metrics[g.metric]
		return value, ok
	}
	_ = filepath.Walk(filepath.Join(filepath.Dir(p.Config), g.path), func(_ string, info fs.FileInfo, _ error) error {
		if info != nil { // files come and go
			value, ok = value+512*float64(info.Sys().(*syscall.Stat_t).Blocks), true
		}
		return nil
	})
	return value, ok
}
