// Package rig runs a local cluster for a benchmark, through the sluice command.
package rig

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/sluice/sluice/blockstore"
)

// A Cluster is safe for concurrent use, except while it starts.
type Cluster struct {
	Program string // the sluice binary
	Home    string // a directory that does not exist yet
	Flags   string // for "sluice cluster start"

	// Status is what the last start reported.
	Status struct {
		URI                  string `json:"hdfs_uri"`
		NameNodes, DataNodes []Daemon
	}
}

// A Daemon is a NameNode or a DataNode. Config and Log are in its directory.
type Daemon struct {
	PID                        int
	Name, Address, Config, Log string
	WebAddress                 string `json:"web_address"`
	Leader                     bool
}

// Kill sends SIGKILL.
func (d Daemon) Kill() error {
	if d.PID == 0 {
		return errors.New("the daemon to kill is not running")
	}
	return syscall.Kill(d.PID, syscall.SIGKILL)
}

// Within makes the cluster, runs a scenario for at most patience, and removes the cluster.
func (c *Cluster) Within(ctx context.Context, patience time.Duration, scenario func(context.Context) error) (err error) {
	if err := os.Mkdir(c.Home, 0o700); err != nil {
		return err
	}
	defer func() {
		_, stopErr := c.Sluice(context.WithoutCancel(ctx), "cluster stop")
		err = errors.Join(err, stopErr, os.RemoveAll(c.Home))
	}()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := c.Start(ctx); err != nil {
		return err
	}
	return scenario(ctx)
}

// Sluice runs the words of a line.
func (c *Cluster) Sluice(ctx context.Context, format string, args ...any) ([]byte, error) {
	return c.Run(ctx, strings.Fields(fmt.Sprintf(format, args...))...)
}

// Run runs the program, and returns its standard output.
func (c *Cluster) Run(ctx context.Context, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, c.Program, args...)
	cmd.Env = append(os.Environ(), "SLUICE_HOME="+c.Home)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("sluice %s: %w\n%s", strings.Join(args, " "), err, &stderr)
	}
	return output, err
}

// Start starts whichever daemons are down.
func (c *Cluster) Start(ctx context.Context) error {
	output, err := c.Sluice(ctx, "cluster start --json %s", c.Flags)
	if err != nil {
		return err
	}
	c.Status.NameNodes, c.Status.DataNodes = nil, nil
	return json.Unmarshal(output, &c.Status)
}

// Configure restarts the cluster with more keys in the NameNodes' files.
func (c *Cluster) Configure(ctx context.Context, keys string) error {
	for _, d := range c.Status.NameNodes {
		text, err := os.ReadFile(d.Config)
		if err != nil {
			return err
		}
		if err := os.WriteFile(d.Config, append([]byte(keys), text...), 0o600); err != nil {
			return err
		}
	}
	return c.Restart(ctx)
}

// Restart stops every daemon, and starts it again.
func (c *Cluster) Restart(ctx context.Context) error {
	if _, err := c.Sluice(ctx, "cluster stop"); err != nil {
		return err
	}
	return c.Start(ctx)
}

// WithClient lends out a new client, which holds nothing against any daemon.
func (c *Cluster) WithClient(ctx context.Context, use func(*blockstore.Client) error) error {
	client, err := blockstore.Dial(ctx, blockstore.Options{NameNode: c.Status.URI, CAFile: filepath.Join(c.Home, "cluster", "ca.pem")})
	if err != nil {
		return err
	}
	return errors.Join(use(client), client.Close())
}

// Logged counts a message in the NameNodes' logs.
func (c *Cluster) Logged(message string) (n int, err error) {
	for _, d := range c.Status.NameNodes {
		text, err := os.ReadFile(d.Log)
		if err != nil {
			return 0, err
		}
		n += strings.Count(string(text), message)
	}
	return n, nil
}

// Leader returns the NameNode that led at the last start.
func (c *Cluster) Leader() Daemon {
	for _, d := range c.Status.NameNodes {
		if d.Leader {
			return d
		}
	}
	return Daemon{}
}
