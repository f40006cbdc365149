// Package host places the scheduler's two managers in the file system's daemons:
// the ResourceManager in a NameNode, and a NodeManager beside each DataNode.
package host

import (
	"context"
	"net"

	"github.com/sluice/sluice/blockstore/datanode"
	"github.com/sluice/sluice/blockstore/namenode"
	"github.com/sluice/sluice/scheduler/manager"
	"github.com/sluice/sluice/scheduler/node"
	"github.com/sluice/sluice/shuffle"
)

// ResourceManager returns the companion of a NameNode. It fills in the options'
// NameNode, Authority and ClientAddress.
func ResourceManager(options manager.Options) namenode.Companion {
	return func(n *namenode.NameNode, clients net.Addr) (func(context.Context) error, error) {
		options := options
		options.NameNode, options.Authority, options.ClientAddress = n, n.Authority(), clients.String()
		m, err := manager.New(options)
		if err != nil {
			return nil, err
		}
		return m.Run, nil
	}
}

// NodeManager returns one that uses a DataNode's disks, and so must stop before
// that does. It fills in the options' NameNodes, Scratch, Blocks, Disks, DiskOf and Meter.
func NodeManager(d *datanode.DataNode, options node.Options) (*node.Manager, error) {
	options.NameNodes, options.Scratch, options.Blocks = d.NameNodes(), scratch{d.Scratch()}, d.Local()
	options.Disks, options.DiskOf, options.Meter = len(d.Disks()), d.DiskOf, d.Meter()
	return node.New(options)
}

// scratch is a [shuffle.Scratch], which the file system cannot name.
type scratch struct{ *datanode.Scratch }

func (s scratch) For(job, user string) shuffle.Scratch { return scratch{s.Scratch.For(job, user)} }

func (s scratch) Allocate(size int64) (shuffle.Extent, error) {
	extent, err := s.Scratch.Allocate(size)
	if err != nil {
		return nil, err
	}
	return extent, nil
}
