package exchange

import (
	"context"

	"github.com/sluice/sluice/blockstore/block"
)

// Disks numbers, for each block, the disk of the worker's node that has it. The
// NameNode does not know, and the exchange is a worker's one line to its node.
func (c *Client) Disks(ctx context.Context, blocks []block.ID) ([]byte, error) {
	if server := c.options.Server; server != nil {
		return server.disks(blocks), nil
	}
	home, err := c.lease(ctx, c.options.Home)
	if err != nil {
		return nil, err
	}
	defer c.end(home)
	reply, err := home.peer.(*link).ask(ctx, newMessage(opDisks).blocks(blocks))
	if err != nil {
		return nil, err
	}
	return reply.rest, nil
}

func (s *Server) disks(blocks []block.ID) []byte {
	disks := make([]byte, len(blocks))
	if diskOf := s.options.DiskOf; diskOf != nil {
		for i, id := range blocks {
			disks[i] = byte(diskOf(id))
		}
	}
	return disks
}

func (m message) blocks(blocks []block.ID) message {
	return putAll(m, blocks, func(m message, id block.ID) message { return m.id(uint64(id)) })
}

func (b *body) blocks() []block.ID {
	return getAll(b, 1, func(b *body) block.ID { return block.ID(b.id()) })
}
