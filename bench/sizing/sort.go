package sizing

import (
	"fmt"
	"math"

	"github.com/sluice/sluice/scheduler/budget"
	"github.com/sluice/sluice/scheduler/protocol"
)

// Costs in CPU-seconds a GB, from BENCHMARKS.md.
const (
	sortCost        = 2.7 // to read, sort, merge and write, half in each phase
	fetchCost       = 0.8 // to pull bytes from another node, at both ends
	lz4Cost         = 2.1 // to compress; decompressing costs next to nothing
	teraGenCost     = 0.7 // to generate and write one replica
	quicReplicaCost = 4.5 // to pass on and write another
	tcpReplicaCost  = 0.5
)

const (
	// Map output has two bytes of lengths for each record of 100, and LZ4 shrinks it.
	framing, lz4Ratio = 1.02, 2.57

	// autoShare is what --compress auto compresses on a slow disk, as it has to
	// see the cores idle first.
	autoShare = 0.8

	// skew is the largest reducer's share over the mean, with sampled cuts.
	skew = 1.03

	// A sample reads glimpseBytes in each of its places, glimpsesAtOnce at a time.
	glimpseBytes, glimpsesAtOnce = 40e3, 16

	// startSeconds is the time of a job with nothing to do.
	startSeconds = 0.07
)

// sortTime is what follows from a TeraSort.
type sortTime struct {
	seconds float64
	bound   string
	spilled float64 // by the busiest node
}

// A node is the busiest node of a sort, which is the one that also has the master.
type node struct {
	*cluster
	cores, workers float64
	input, room    float64 // its bytes of the input, and of memory for map output
}

// predictSort adds up the sample, the map phase and the reduce phase. Reducers start
// early, but then share the disks and the cores, so nothing is gained.
func (c *cluster) predictSort() error {
	w := &c.worksheet
	w.section = "sort"
	n, err := c.busiest()
	if err != nil {
		return err
	}
	reading := n.readingDisks()
	compressed := step(w, "compressed", n.compressedShare(reading), "what --compress %s chooses", c.compress())
	output := step(w, "map output", bytes(n.mapOutput(compressed)), "%v × %v framing × (%v + %v ÷ %v by LZ4)",
		bytes(n.input), count(framing), share(1-compressed), share(compressed), count(lz4Ratio))
	c.sort.spilled = step(w, "spilled", bytes(max(output-n.room, 0)), "what %v has beyond %v", bytes(output), bytes(n.room))

	reducers := min(2*n.workers*c.nodes, c.Sort.Value/(8<<20))
	glimpses := min(max(8*math.Ceil(max(reducers, c.Sort.Value/1e9)), 64), 2048)
	glimpseRate := c.DiskRead.Value * min(c.nodes*c.disks, glimpsesAtOnce)
	sample := step(w, "start and sample", seconds(startSeconds+glimpses*glimpseBytes/glimpseRate), "%v + %v glimpses × %v ÷ %v",
		seconds(startSeconds), count(glimpses), bytes(glimpseBytes), rate(glimpseRate))
	maps := n.mapLoad(w, reading, compressed)
	mapTime := maps.together(w, "map")
	reduces := n.reduceLoad(output)
	reduceTime := reduces.together(w, "reduce")
	c.sort.seconds = step(w, "sort", seconds(sample+mapTime+skew*reduceTime), "%v + %v + %v × %v for the largest reducer",
		seconds(sample), seconds(mapTime), seconds(reduceTime), count(skew))

	disks, cores := maps.disks+reduces.disks, maps.cores+reduces.cores
	switch max(disks, cores, reduces.network) {
	case disks:
		c.sort.bound = "disks"
	case cores:
		c.sort.bound = "cores"
	default:
		c.sort.bound = "network"
	}
	return nil
}

func (c *cluster) compress() string {
	if c.Compress == "" {
		return "auto"
	}
	return c.Compress
}

// busiest divides a node as the scheduler does.
func (c *cluster) busiest() (node, error) {
	w, n := &c.worksheet, node{cluster: c, cores: c.nodeShare(c.Cores.Value)}
	offered := budget.OfferedCores(n.cores, int(c.disks))
	containers, err := budget.Share([]*protocol.Node{{
		Capacity: &protocol.Resources{Memory: int64(c.Memory.Value), Millicores: int64(1000 * min(offered, 1e6))},
	}}, budget.Wish{})
	if err != nil {
		return n, fmt.Errorf("--memory: %w", err)
	}
	n.input = step(w, "a node's input", bytes(c.Sort.Value/c.nodes), "%v ÷ %v nodes", bytes(c.Sort.Value), count(c.nodes))
	n.workers = step(w, "its tasks at once", count(containers.PerNode), "two for each of %v cores, if %v allows", count(offered), memory(c.Memory.Value))
	n.room = step(w, "kept in memory", bytes(max(containers.ShuffleMemory-budget.MasterMemory, 0)), "at most %v − %v for tasks − %v for the master",
		memory(c.Memory.Value), memory(c.Memory.Value-float64(containers.ShuffleMemory)), memory(budget.MasterMemory))
	return n, nil
}

// busyDisks is how many disks are at work when each of some streams waits for one that
// chance has chosen: the throughput of a closed network of equal queues.
func (n node) busyDisks(streams float64) float64 { return n.disks * streams / (streams + n.disks - 1) }

// readingDisks follows the master, which gives each map a disk that the fewest read. But
// a map that spills waits for some other disk in between, so that they meet by chance.
func (n node) readingDisks() float64 {
	if n.mapOutput(0) > n.room {
		return step(&n.worksheet, "disks being read", count(n.busyDisks(n.workers)), "%[1]v disks × %[2]v tasks ÷ (%[2]v + %[1]v − 1)", count(n.disks), count(n.workers))
	}
	return step(&n.worksheet, "disks being read", count(min(n.disks, n.workers)), "one for each of %v tasks, of %v", count(n.workers), count(n.disks))
}

func (n node) mapOutput(compressed float64) float64 {
	return n.input * framing * (1 - compressed + compressed/lz4Ratio)
}

// compressedShare follows --compress auto, which compresses while the output will not
// fit in memory and the cores are idle half of the time.
func (n node) compressedShare(reading float64) share {
	switch n.compress() {
	case "lz4":
		return 1
	case "none":
		return 0
	}
	const steps = 20
	compressed := 0.0
	for i := 1.0; i <= steps && n.mapOutput(compressed) > n.room; i++ {
		if load := n.mapLoad(new(worksheet), reading, autoShare*i/steps); 2*load.cores > load.disks {
			break
		}
		compressed = autoShare * i / steps
	}
	return share(compressed)
}

// A load is the seconds that each of a node's parts would take for a phase by itself.
type load struct{ disks, cores, network float64 }

// together is little more than the longest part if the others are short, and a quarter
// more if two are equal: a few tasks cannot keep both busy all the time.
func (l load) together(w *worksheet, phase string) float64 {
	cube := func(n float64) float64 { return n * n * n }
	value := seconds(math.Cbrt(cube(l.disks) + cube(l.cores) + cube(l.network)))
	if l.network == 0 {
		return step(w, phase, value, "∛(%v³ + %v³), as they overlap", seconds(l.disks), seconds(l.cores))
	}
	return step(w, phase, value, "∛(%v³ + %v³ + %v³), as they overlap", seconds(l.disks), seconds(l.cores), seconds(l.network))
}

func (n node) mapLoad(w *worksheet, reading, compressed float64) (l load) {
	read, write := n.diskRates(reading, n.busyDisks(n.workers))
	input, spilled := n.input*withChecksums, max(n.mapOutput(compressed)-n.room, 0)
	l.disks = step(w, "map: disks", seconds(input/read+spilled/write), "%v read ÷ %v + %v spilled ÷ %v", bytes(input), rate(read), bytes(spilled), rate(write))
	l.cores = step(w, "map: cores", seconds(n.input/1e9*(n.SortCost.Value/2+compressed*lz4Cost)/n.cores), "%v × (%v ÷ 2 + %v × %v LZ4) ÷ %v cores",
		bytes(n.input), cost(n.SortCost.Value), share(compressed), cost(lz4Cost), count(n.cores))
	return l
}

func (n node) reduceLoad(mapOutput float64) (l load) {
	w, replicas := &n.worksheet, n.SortReplication.Value
	read, write := n.diskRates(n.disks, min(n.disks, n.workers*replicas)) // a new block gets the least busy disk
	output, fetched, copied := n.input*replicas*withChecksums, mapOutput*(n.nodes-1)/n.nodes, n.input*(replicas-1)
	l.disks = step(w, "reduce: disks", seconds(n.sort.spilled/read+output/write), "%v spilled ÷ %v + %v written ÷ %v",
		bytes(n.sort.spilled), rate(read), bytes(output), rate(write))
	l.cores = step(w, "reduce: cores", seconds((n.input*n.SortCost.Value/2+fetched*fetchCost+copied*n.ReplicaCost.Value)/1e9/n.cores),
		"(%v × %v ÷ 2 + %v fetched × %v + %v copied × %v) ÷ %v cores",
		bytes(n.input), cost(n.SortCost.Value), bytes(fetched), cost(fetchCost), bytes(copied), cost(n.ReplicaCost.Value), count(n.cores))
	if !n.OneMachine {
		l.network = step(w, "reduce: network", seconds((fetched+copied)/n.network()), "(%v fetched + %v copied) ÷ %v", bytes(fetched), bytes(copied), rate(n.network()))
	}
	return l
}
