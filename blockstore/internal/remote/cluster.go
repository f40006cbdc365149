// Package remote holds a client's connections to a cluster, and its memory of
// which DataNodes have failed. A [Cluster] is safe for concurrent use.
package remote

import (
	"context"
	"errors"
	"net"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/blockstore/clock"
	"github.com/sluice/sluice/net/auth"
	"github.com/sluice/sluice/net/hadoop"
	"github.com/sluice/sluice/net/hadoop/hadooppb"
)

// dialTimeout leaves time for two lost SYNs.
const dialTimeout = 5 * time.Second

// ErrUnreachable matches the error of a call that the NameNode did not answer.
var ErrUnreachable = errors.New("the NameNode is unreachable")

type unreachable struct{ error }

func (u unreachable) Unwrap() []error { return []error{u.error, ErrUnreachable} }

// Options configures [New].
type Options struct {
	NameNode string // host:port, or several with commas between them
	Dialer   auth.Dialer
	User     string
	Token    *hadoop.Token

	// Name is the client's in DataNodes' logs.
	Name string

	// Near is the ID of the DataNode to prefer, and Local one in this process.
	Near  string
	Local LocalNode

	// Timeout is how long a DataNode may be silent, or the NameNode away.
	Timeout time.Duration

	// Patient makes every Call an Insist, and has even the first wait for the NameNode.
	Patient bool
}

// A Cluster reaches a NameNode and its DataNodes.
type Cluster struct {
	Options
	suspects

	members  *members
	nameNode *hadoop.Client
	current  string // the member that it dialled last
	idle     pool
}

// New returns a cluster that connects on first use.
func New(options Options) *Cluster {
	return newCluster(options, hadooppb.NameNodeProtocol, &members{given: strings.Split(options.NameNode, ",")})
}

// Speaking returns a cluster whose calls are of another protocol. The two share
// what they learn of the NameNodes.
func (c *Cluster) Speaking(protocol string) *Cluster {
	return newCluster(c.Options, protocol, c.members)
}

func newCluster(options Options, protocol string, members *members) *Cluster {
	c := &Cluster{Options: options, members: members}
	c.nameNode = hadoop.NewClient(hadoop.ClientOptions{
		Dial: c.dialNameNode, Tend: c.tend, Protocol: protocol,
		User: c.User, Token: c.Token, Reconnect: c.Timeout, Known: c.Patient,
	})
	return c
}

// Close fails the calls to the NameNode, and drops the idle connections.
func (c *Cluster) Close() error {
	c.idle.close()
	return c.nameNode.Close()
}

func (c *Cluster) dial(ctx context.Context, address string, role auth.Role) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, min(dialTimeout, c.Timeout))
	defer cancel()
	return c.Dialer.Dial(ctx, address, role)
}

func (c *Cluster) dialNode(ctx context.Context, node *hadooppb.Node) (net.Conn, error) {
	if !c.IsLocal(node) {
		return c.dial(ctx, Address(node), auth.DataNode)
	}
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	return c.Local.Dial(ctx)
}

func (c *Cluster) dialIPC(node *hadooppb.Node) func(context.Context) (net.Conn, error) {
	return func(ctx context.Context) (net.Conn, error) {
		return c.dial(ctx, addressAt(node, node.GetId().GetIpcPort()), auth.DataNode)
	}
}

// Call calls the NameNode, waiting for one that has answered before to come back.
func (c *Cluster) Call(ctx context.Context, method string, request, response proto.Message) error {
	return c.call(ctx, method, request, response, c.Patient)
}

// Insist is Call, but also waits out safe mode, so that work on an open file
// survives the whole of a NameNode's restart.
func (c *Cluster) Insist(ctx context.Context, method string, request, response proto.Message) error {
	return c.call(ctx, method, request, response, true)
}

func (c *Cluster) call(ctx context.Context, method string, request, response proto.Message, insist bool) error {
	started := time.Now()
	return Poll(ctx, func() (bool, error) {
		err := c.nameNode.Call(ctx, method, request, response)
		if err == nil {
			return true, nil
		}
		class := hadoop.ClassOf(err)
		if class == "" && ctx.Err() == nil {
			return true, unreachable{err}
		}
		passing := class == hadoop.Retriable || class == hadoop.NotReplicatedYet || insist && class == hadoop.SafeMode
		return !passing || time.Since(started) > c.Timeout, err
	})
}

// CallNode makes one call to a DataNode's IPC port, which waits for no disk.
func (c *Cluster) CallNode(ctx context.Context, node *hadooppb.Node, token *hadooppb.Token, method string, request, response proto.Message) error {
	ctx, cancel := context.WithTimeout(ctx, min(c.Timeout, watchAfter+lifeSignTime))
	defer cancel()
	client := hadoop.NewClient(hadoop.ClientOptions{
		Dial:     c.dialIPC(node),
		Protocol: hadooppb.DataNodeProtocol, User: c.User, Token: new(hadoop.TokenFromProto(token)), Reconnect: -1,
	})
	return errors.Join(client.Call(ctx, method, request, response), client.Close())
}

// Poll calls f, ever more slowly, until it is done, and returns its error then.
func Poll(ctx context.Context, f func() (done bool, err error)) error {
	for pause := time.Millisecond; ; pause = min(2*pause, time.Second/4) {
		if done, err := f(); done {
			return err
		}
		if !clock.Sleep(ctx, pause) {
			return context.Cause(ctx)
		}
	}
}
