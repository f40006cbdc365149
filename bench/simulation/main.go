// Simulation sorts 100 TB on 1,000 simulated nodes, cuts the power to a rack in
// mid-job, and prints a Markdown table of what that costs the code that decides.
//
//	go run ./bench/simulation [-nodes 100,1000] [-seed 1] ...
//
// # What is real
//
// The packages scheduler/dag, scheduler/resources, blockstore/placement and
// blockstore/namespace make every decision, and scheduler/budget chooses the containers
// and the reducers. They are called as the master, the ResourceManager and the NameNode
// call them, with the default timeouts and every heartbeat, tick and report of
// progress. The time inside those calls is measured, on one thread, and does not delay
// the simulated clock. So a seed always gives the same job.
//
// # What is modelled
//
// A node has 8 cores, 64 GiB, 12 disks of 200 MB/s and a link of 10 Gbit/s each way. A
// rack's link carries half of what its nodes' links do. Each of these serves its work
// in order of arrival, a node's disks as one pool, and a step of a task ends when the
// last that it needs has served it. A message takes 1 ms, a grant 1 µs more for each
// entry, and a container 200 ms to start. The reducers' ranges and the views of map
// output also wait for the master's link, and their workers speak meanwhile.
//
// The input has three replicas. A map reads one block, spends 1 CPU-s/GB and writes as
// much to its own disks. A reducer fetches, merges at 1 CPU-s/GB and writes a block at
// a time. It loads its own node's disks and link with what it fetches, since every node
// serves as much as it asks for. Steps vary by a fifth, and one attempt in 10,000 is
// ten times slower. Keys are even, and nothing is compressed or kept in memory.
//
// The lost rack falls silent. A reducer needs all map output until it ends, so each
// that was given some in that rack stalls until the master takes it back.
//
// # What is left out
//
// No byte is sorted or sent: the shuffle, seeks and TCP's behaviour under load are not
// tested. Nor are gRPC, the encoding of messages, Raft, locks, and the master's report
// and timeline, whose time and memory come on top, nor the workers' memory, each of
// which holds the whole plan. The sample takes a fixed 2 s. The cutting of splits is
// restated as one map for each block, which is its outcome at this size. There is one
// job, its master and the NameNode survive, and the rack does not return.
package main

import (
	"flag"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"strconv"
	"strings"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "simulation:", err)
		os.Exit(1)
	}
}

func run() error {
	c := config{stragglerOdds: 10_000, log: os.Stderr}
	sizes := flag.String("nodes", "100,1000", "the sizes of the clusters, one run for each")
	profile := flag.String("cpuprofile", "", "write a CPU profile to this file")
	flag.IntVar(&c.racks, "racks", 25, "racks in each cluster")
	gigabytes := flag.Float64("gb", 100, "GB of input for each node")
	flag.IntVar(&c.replication, "replication", 3, "replicas of the output")
	flag.Float64Var(&c.lossAt, "loss", 0.75, "how far the job is when a rack is lost; the maps are the first half")
	flag.Uint64Var(&c.seed, "seed", 1, "for the times of tasks")
	flag.Parse()
	c.bytesPerNode = int64(*gigabytes * 1e9)
	if *profile != "" {
		file, err := os.Create(*profile)
		if err != nil {
			return err
		}
		defer file.Close() //nolint:errcheck // a profile that is cut short says so
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	runtime.MemProfileRate = 128 << 10
	var results []result
	for size := range strings.SplitSeq(*sizes, ",") {
		var err error
		if c.nodes, err = strconv.Atoi(size); err != nil {
			return fmt.Errorf("-nodes takes whole numbers, such as 100,1000, not %q", size)
		}
		r, err := simulate(c)
		if err != nil {
			return fmt.Errorf("%d nodes, seed %d: %w", c.nodes, c.seed, err)
		}
		results = append(results, r)
	}
	fmt.Print(table(results))
	return nil
}
