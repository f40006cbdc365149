package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/sluice/sluice/blockstore/control"
	"github.com/sluice/sluice/net/auth"
)

const (
	nodes        = 3
	operator     = nodes // its place after the nodes
	startTimeout = 2 * time.Minute
)

// A cluster is a NameNode's process and the stand-ins for its DataNodes.
type cluster struct {
	sluice, dir string
	config      struct {
		Listen        string `toml:"listen"`
		ControlListen string `toml:"control_listen"`
		Dir           string `toml:"dir"`
	}
	identities [nodes + 1]*auth.Identity
	clusterID  string
	inventory  []*control.Report // what each of the nodes holds
	unsaved    int               // the steady writer's entries since the last event began

	// These last from start to stop.
	process  *exec.Cmd
	exited   chan struct{}
	conns    [nodes + 1]*grpc.ClientConn
	sessions [nodes]*session
}

func newCluster(sluice, dir string) (*cluster, error) {
	c := &cluster{sluice: sluice, dir: filepath.Join(dir, "namenode")}
	text, err := os.ReadFile(filepath.Join(c.dir, "config.toml"))
	if err != nil {
		return nil, err
	}
	// After a restart the NameNode waits for the nodes that it knows.
	for i := range nodes {
		if c.identities[i], err = auth.LoadIdentity(filepath.Join(dir, fmt.Sprint("datanode-", i+1), "identity.pem")); err != nil {
			return nil, err
		}
	}
	authority, err := auth.LoadAuthority(c.dir)
	if err != nil {
		return nil, err
	}
	c.identities[operator], err = authority.Issue(auth.Operator, "manyfiles")
	if err := errors.Join(err, toml.Unmarshal(text, &c.config)); err != nil {
		return nil, err
	}
	c.config.Dir = filepath.Join(c.dir, c.config.Dir)
	return c, nil
}

// start returns once the NameNode has every block's locations and takes writes.
func (c *cluster) start(ctx context.Context) (err error) {
	log, err := os.Create(filepath.Join(c.dir, "log"))
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			text, _ := os.ReadFile(log.Name())
			err = fmt.Errorf("start the NameNode: %w\n%s", err, text)
		}
		_ = log.Close()
	}()
	process, exited := exec.Command(c.sluice, "namenode", "--config", filepath.Join(c.dir, "config.toml")), make(chan struct{})
	process.Stderr = log
	if err := process.Start(); err != nil {
		return err
	}
	c.process, c.exited = process, exited
	go func() {
		_ = process.Wait()
		close(exited)
	}()

	// Polling the port keeps gRPC's slow retries out of the time.
	err = c.await(ctx, func() (bool, error) {
		conn, err := net.Dial("tcp", c.config.ControlListen)
		return err == nil && conn.Close() == nil, nil
	})
	if err != nil {
		return err
	}
	if err := c.dial(operator); err != nil {
		return err
	}
	status, err := c.status(ctx)
	if err != nil {
		return err
	}
	if c.clusterID == "" && status.Files > 0 {
		return errors.New("the cluster has files; use a new one")
	}
	c.clusterID = status.ClusterId
	var joining errgroup.Group
	for i := range nodes {
		joining.Go(func() error { return c.join(ctx, i) })
	}
	if err := joining.Wait(); err != nil {
		return err
	}
	return c.await(ctx, func() (bool, error) {
		status, err := c.status(ctx)
		live := 0
		for _, node := range status.GetNodes() {
			if node.Live {
				live++
			}
		}
		return live == nodes && status.SafeMode == "", err
	})
}

func (c *cluster) await(ctx context.Context, ready func() (bool, error)) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		if ok, err := ready(); ok || err != nil {
			return err
		}
		select {
		case <-time.After(5 * time.Millisecond):
		case <-c.exited:
			return errors.New("it has exited")
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (c *cluster) dial(i int) (err error) {
	c.conns[i], err = grpc.NewClient("passthrough:///"+c.config.ControlListen, grpc.WithNoProxy(),
		grpc.WithTransportCredentials(credentials.NewTLS(c.identities[i].ClientTLS(auth.NameNode, ""))))
	return err
}

func (c *cluster) status(ctx context.Context) (*control.ClusterStatus, error) {
	return control.NewControlClient(c.conns[operator]).Status(ctx, &control.StatusRequest{})
}

// stop signals the NameNode, and waits for it to exit.
func (c *cluster) stop(signal syscall.Signal) {
	if c.process != nil {
		_ = c.process.Process.Signal(signal)
		<-c.exited
	}
	for _, conn := range c.conns {
		if conn != nil {
			_ = conn.Close()
		}
	}
}

// memory returns the NameNode's resident bytes, and the most that it has had.
func (c *cluster) memory() (resident, peak int64, err error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", c.process.Process.Pid))
	for line := range strings.Lines(string(text)) {
		_, _ = fmt.Sscanf(line, "VmRSS: %d", &resident)
		_, _ = fmt.Sscanf(line, "VmHWM: %d", &peak)
	}
	return resident << 10, peak << 10, err
}

// forgetPeak has the most that memory returns count from now.
func (c *cluster) forgetPeak() error {
	return os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", c.process.Process.Pid), []byte("5"), 0)
}
