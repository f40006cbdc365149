package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"path"

	"github.com/sluice/sluice/bench/internal/trial"
	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/blockstore/control"
	"github.com/sluice/sluice/net/auth"
	"github.com/sluice/sluice/net/hadoop"
	"github.com/sluice/sluice/net/hadoop/hadooppb"
)

const (
	threads        = 512
	filesPerDir    = 1000
	entriesPerFile = 3
	fileSize       = 100_000_000
	blockSize      = 128 << 20
	holder         = "manyfiles"
	top            = "/many"
)

// name returns the path of file i, whose last part has 16 bytes.
func name(i int) string { return fmt.Sprintf(top+"/day-%05d/part-%07d.orc", i/filesPerDir, i) }

func (c *cluster) client() *hadoop.Client {
	return hadoop.NewClient(hadoop.ClientOptions{
		Protocol: hadooppb.NameNodeProtocol,
		User:     auth.ProcessUser(),
		Dial: func(ctx context.Context) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", c.config.Listen)
		},
	})
}

// fill creates the files from first on, as many at a time as one report holds.
func (c *cluster) fill(ctx context.Context, first, files int) error {
	client := c.client()
	defer client.Close() //nolint:errcheck // it never fails
	for ; first < files; first += control.MaxReportBlocks {
		n := min(control.MaxReportBlocks, files-first)
		closing, held := make([]*hadooppb.CompleteRequest, n), make([]control.Held, n)
		_, err := trial.Time(ctx, threads, n, func(ctx context.Context, i int) (err error) {
			if closing[i], err = begin(ctx, client, name(first+i)); err == nil {
				last := closing[i].Last
				held[i].Replica = block.Replica{ID: block.ID(last.GetId()), Generation: last.GetGeneration(), Length: fileSize, Finalized: true}
			}
			return err
		})
		if err != nil {
			return err
		}
		report := control.NewReport(held, nil)
		c.inventory = append(c.inventory, report)
		for _, s := range c.sessions {
			if err := s.report(report); err != nil {
				return err
			}
		}
		_, err = trial.Time(ctx, threads, n, func(ctx context.Context, i int) error {
			var closed hadooppb.BoolResponse
			if err := client.Call(ctx, "complete", closing[i], &closed); err != nil || closed.GetResult() {
				return err
			}
			return fmt.Errorf("%s did not close", closing[i].GetPath())
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// begin creates a file with one block, and returns the call that closes it.
func begin(ctx context.Context, client *hadoop.Client, name string) (*hadooppb.CompleteRequest, error) {
	var created hadooppb.StatusResponse
	err := client.Call(ctx, "create", &hadooppb.CreateRequest{
		Path: &name, Permission: &hadooppb.Permission{Mode: new(uint32(0o644))}, Client: new(holder),
		Flags: new(uint32(hadooppb.OpenFlag_OPEN_CREATE)), CreateParents: new(true), Replication: new(uint32(nodes)), BlockSize: new(int64(blockSize)),
	}, &created)
	if err != nil {
		return nil, err
	}
	id := new(created.GetStatus().GetFileId())
	var added hadooppb.BlockResponse
	if err := client.Call(ctx, "addBlock", &hadooppb.AddBlockRequest{Path: &name, Client: new(holder), FileId: id}, &added); err != nil {
		return nil, err
	}
	last := added.Block.Block
	last.Length = new(int64(fileSize))
	return &hadooppb.CompleteRequest{Path: &name, Client: new(holder), Last: last, FileId: id}, nil
}

// verify checks the counts, and that the last directory's blocks have all their locations.
func (c *cluster) verify(ctx context.Context, files int) error {
	status, err := c.status(ctx)
	if err != nil {
		return err
	}
	if status.Files != int64(files) || status.Blocks != int64(files) {
		return fmt.Errorf("the NameNode has %d files and %d blocks, not %d of each", status.Files, status.Blocks, files)
	}
	client := c.client()
	defer client.Close() //nolint:errcheck // it never fails
	var listed hadooppb.ListingResponse
	request := &hadooppb.ListingRequest{Path: new(path.Dir(name(files - 1))), StartAfter: []byte{}, NeedLocations: new(true)}
	if err := client.Call(ctx, "getListing", request, &listed); err != nil {
		return err
	}
	if len(listed.GetListing().GetEntries()) == 0 {
		return errors.New("the last directory is empty")
	}
	for _, file := range listed.Listing.Entries {
		if blocks := file.GetLocations().GetBlocks(); file.GetLength() != fileSize || len(blocks) != 1 || len(blocks[0].Nodes) != nodes {
			return fmt.Errorf("%s lacks its length, its block or a replica", file.Name)
		}
	}
	return nil
}
