package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"

	"github.com/sluice/sluice/bench/internal/trial"
	"github.com/sluice/sluice/blockstore"
)

// A cluster is worked on through sluice's client.
type cluster struct {
	shape
	clients []*blockstore.Client
	top     string
	bottom  string // holds the files' directories
	order   []int
}

func newCluster(ctx context.Context, s shape, files int, uri string) (*cluster, error) {
	c := &cluster{shape: s, top: fmt.Sprint("/peers/corners-", os.Getpid()), order: rand.New(rand.NewPCG(1, 2)).Perm(files)}
	c.bottom = c.top + strings.Repeat("/level", s.depth-1)
	for range s.connections {
		client, err := blockstore.Dial(ctx, blockstore.Options{NameNode: uri})
		if err != nil {
			return nil, err
		}
		c.clients = append(c.clients, client)
	}
	for i := range s.dirs { // which also has each client connect
		if err := c.clients[i%s.connections].MkdirAll(ctx, c.dir(i), 0o755); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (c *cluster) dir(i int) string { return fmt.Sprintf("%s/d%d", c.bottom, i%c.dirs) }

func name(i int) string { return fmt.Sprintf("part-%08d", i) }

func (c *cluster) run(ctx context.Context, phase string) error {
	if phase == "list" {
		return c.list(ctx)
	}
	_, err := trial.Time(ctx, c.threads, c.threads, func(ctx context.Context, thread int) error {
		for i := thread; i < len(c.order); i += c.threads {
			if err := c.do(ctx, c.clients[thread%c.connections], phase, c.order[i]); err != nil {
				return err
			}
		}
		return nil
	})
	return err
}

func (c *cluster) do(ctx context.Context, client *blockstore.Client, phase string, i int) error {
	path := c.dir(i) + "/" + name(i)
	switch phase {
	case "create":
		return trial.File{Name: path}.Write(ctx, client, blockstore.CreateOptions{})
	case "stat":
		_, err := client.Stat(ctx, path)
		return err
	case "rename":
		return client.Rename(ctx, path, path+".done")
	}
	if slices.Contains(c.phases, "rename") {
		path += ".done"
	}
	return client.Remove(ctx, path)
}

// list expects every file in the first directory, in order.
func (c *cluster) list(ctx context.Context) error {
	listed, previous := 0, ""
	for file, err := range c.clients[0].List(ctx, c.dir(0)) {
		if err != nil {
			return err
		}
		if file.Name() <= previous {
			return fmt.Errorf("%s came after %s", file.Name(), previous)
		}
		listed, previous = listed+1, file.Name()
	}
	if listed != len(c.order) {
		return fmt.Errorf("%d files came, not %d", listed, len(c.order))
	}
	return nil
}

// finish fails if a file is left.
func (c *cluster) finish(ctx context.Context) error {
	summary, err := c.clients[0].Summary(ctx, c.top)
	if err == nil && summary.Files != 0 {
		err = fmt.Errorf("%d files are left in %s", summary.Files, c.top)
	}
	err = errors.Join(err, c.clients[0].RemoveAll(ctx, c.top))
	for _, client := range c.clients {
		err = errors.Join(err, client.Close())
	}
	return err
}
