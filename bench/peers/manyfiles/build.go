package main

import (
	"os"
	"runtime/debug"
	"time"

	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/blockstore/control"
	"github.com/sluice/sluice/blockstore/namenode"
	"github.com/sluice/sluice/blockstore/namespace"
	"github.com/sluice/sluice/net/auth"
)

// build gives the stopped NameNode its first files. They go through the same
// commands as a client's and into a snapshot, but pass no socket and no log.
func (c *cluster) build(files int) (err error) {
	defer debug.FreeOSMemory()
	state := namespace.New()
	entry := namespace.Entry{Time: time.Now().UnixMilli(), Caller: namespace.Caller{User: auth.ProcessUser(), Superuser: true}}
	apply := func(command namespace.Command) (result namespace.Result) {
		if entry.Command = command; err == nil {
			result, err = state.Apply(&entry)
		}
		return result
	}
	apply(&namespace.Initialize{ClusterID: c.clusterID, Superuser: entry.Caller.User})
	apply(&namespace.StartEpoch{Epoch: 1})
	var held []control.Held
	for i := 0; i < files && err == nil; i++ {
		entry.Time++
		create := &namespace.Create{Path: name(i), Holder: holder, Mode: 0o644, Replication: nodes, BlockSize: blockSize, CreateParent: true}
		file := namespace.FileRef{ID: apply(create).Status.ID}
		b := apply(&namespace.AddBlock{File: file, Holder: holder}).Block
		apply(&namespace.Complete{File: file, Holder: holder, Last: namespace.BlockRef{ID: b.ID, Generation: b.Generation, Length: fileSize}})
		held = append(held, control.Held{Replica: block.Replica{ID: b.ID, Generation: b.Generation, Length: fileSize, Finalized: true}})
		if len(held) == control.MaxReportBlocks || i == files-1 {
			c.inventory, held = append(c.inventory, control.NewReport(held, nil)), held[:0]
		}
	}
	if err != nil {
		return err
	}
	if err := os.RemoveAll(c.config.Dir); err != nil {
		return err
	}
	return namenode.FormatFrom(c.config.Dir, state)
}
