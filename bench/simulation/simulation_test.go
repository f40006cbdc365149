package main

import "testing"

// simulate itself checks that each task commits once, and that each block ends with
// its replicas in two racks.
func TestASortOutlivesARackAndASeedRepeatsIt(t *testing.T) {
	for _, tt := range []struct {
		name        string
		lossAt      float64
		replication int
	}{
		{"among the maps", 0.3, 3},
		{"among the reducers", 0.8, 3},
		{"with the only replica of some output", 0.8, 1},
	} {
		t.Run(tt.name, func(t *testing.T) {
			c := config{nodes: 50, racks: 5, bytesPerNode: 1e9, replication: tt.replication, lossAt: tt.lossAt, stragglerOdds: 10_000, seed: 1, log: t.Output()}
			first, err := simulate(c)
			if err != nil {
				t.Fatal(err)
			}
			if first.counts.Rerun == 0 || first.repairedBytes == 0 {
				t.Errorf("the loss cost nothing: %+v", first.outcome)
			}
			if second, _ := simulate(c); second.outcome != first.outcome {
				t.Errorf("one seed gave\n%+v and\n%+v", first.outcome, second.outcome)
			}
		})
	}
}

// The job ends before the loser of its last race is heard of, whose last block is open.
func TestAJobThatEndsWithARaceLeavesNoDraft(t *testing.T) {
	for seed := range uint64(3) {
		r, err := simulate(config{nodes: 6, racks: 3, bytesPerNode: 20e9, replication: 3, lossAt: 0.6, stragglerOdds: 20, seed: seed, log: t.Output()})
		if err != nil || r.counts.Speculative == 0 {
			t.Errorf("seed %d: %d speculative attempts: %v", seed, r.counts.Speculative, err)
		}
	}
}

// The ranges take 16 s to reach all workers, as they do on 1,000 nodes.
func TestWorkersThatWaitForTheMastersLinkAreNotReplaced(t *testing.T) {
	const nodes, workers, reducers = 12, 12 * 16, 1344
	const cuts = workers * reducers * cutSize
	r, err := simulate(config{nodes: nodes, racks: 6, bytesPerNode: 100e9, masterRate: cuts / 16, replication: 3, lossAt: 0.75, stragglerOdds: 10_000, seed: 1, log: t.Output()})
	if err != nil {
		t.Fatal(err)
	}
	if r.reducers != reducers || r.cutBytes > cuts*11/10 || r.counts.Speculative > workers/4 {
		t.Errorf("%d workers need %d bytes of ranges: %+v", workers, cuts, r.outcome)
	}
}
