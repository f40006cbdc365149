package main

import (
	"fmt"
	"testing"
)

// The others still hold connections to the process that was killed.
func TestARevivedNodeTakesBlocksAtOnce(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "")
	l := c.ledger()
	check(t, l.put("before", 8*testBlock))
	c.kill(c.status().DataNodes[0])
	c.up("")
	for i := range 8 {
		name := fmt.Sprint("after-", i)
		l.begin(name, 1000) // left open, as the NameNode would repair a closed one
		blocks, err := l.client.Blocks(t.Context(), name)
		if err != nil || len(blocks) != 1 || len(blocks[0].Nodes) != 3 {
			t.Fatalf("%s has the blocks %+v (%v), want one on three nodes", name, blocks, err)
		}
	}
}
