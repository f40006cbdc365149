package blockstore

import (
	"context"
	"time"

	"github.com/sluice/sluice/blockstore/internal/remote"
	"github.com/sluice/sluice/net/hadoop/hadooppb"
)

// IsClosed reports whether nobody is writing, truncating or recovering a file.
func (c *Client) IsClosed(ctx context.Context, name string) (bool, error) {
	var closed hadooppb.BoolResponse
	err := c.call(ctx, "stat", name, "isFileClosed", &hadooppb.PathRequest{Path: c.abs(name)}, &closed)
	return closed.GetResult(), err
}

// WaitClosed waits until [Client.IsClosed], for as long as ctx allows.
func (c *Client) WaitClosed(ctx context.Context, name string) error {
	return remote.Poll(ctx, func() (bool, error) {
		closed, err := c.IsClosed(ctx, name)
		return closed || err != nil, err
	})
}

// RecoverLease takes a file from its writer, if it has one, and waits until it
// is closed, for as long as ctx allows. All that was flushed is kept.
func (c *Client) RecoverLease(ctx context.Context, name string) error {
	request := &hadooppb.RecoverLeaseRequest{Path: c.abs(name), Client: c.newHolder()}
	var asked time.Time
	return remote.Poll(ctx, func() (closed bool, err error) {
		// Asking again revives a recovery that has failed, but also restarts one that has not.
		if time.Since(asked) < c.cluster.Timeout/3 {
			closed, err = c.IsClosed(ctx, name)
		} else {
			var response hadooppb.BoolResponse
			err = c.call(ctx, "recover", name, "recoverLease", request, &response)
			closed, asked = response.GetResult(), time.Now()
		}
		return closed || err != nil, err
	})
}
