// Package container is what sluice's code sees from inside a container: its
// orders, its directory and log, and its ways to the rest of the cluster.
package container

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/net/auth"
	"github.com/sluice/sluice/scheduler/protocol"
	"github.com/sluice/sluice/shuffle/exchange"
)

// A process whose environment has Variable was started as a master or a worker,
// and reads its [protocol.Launch] from descriptor LaunchFD. A master writes its
// timeline to TimelineFD.
const (
	Variable   = "SLUICE_LAUNCH"
	LaunchFD   = 3
	TimelineFD = 5
)

// An Env is one container.
type Env struct {
	*protocol.Launch

	// Dir is the working directory, which holds the job's side files.
	Dir string
	Log io.Writer
	// Timeline takes a master's. Nil discards it.
	Timeline io.Writer

	// In the daemon's own process, these spare the sockets. Elsewhere they are nil.
	Blocks  blockstore.LocalNode
	Shuffle *exchange.Server
}

// Inherited returns the container that this process was started as, or nil if
// it was not. Its children will not take themselves for it.
var Inherited = sync.OnceValues(func() (*Env, error) {
	if os.Getenv(Variable) == "" {
		return nil, nil
	}
	file := os.NewFile(LaunchFD, "launch")
	defer func() { _ = file.Close() }()
	env := &Env{Launch: new(protocol.Launch), Log: os.Stderr}
	message, err := io.ReadAll(file)
	if err == nil {
		err = proto.Unmarshal(message, env.Launch)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is set, but no node started this process: %w; unset it", Variable, err)
	}
	if env.Dir, err = os.Getwd(); err != nil {
		return nil, err
	}
	return env, os.Unsetenv(Variable)
})

// EpochName is the [protocol.EpochName] of the container's job.
func (e *Env) EpochName() string { return protocol.EpochName(e.Job.Id, e.Epoch) }

// Host returns the IP address at which other nodes reach this one.
func (e *Env) Host() string {
	host, _, _ := net.SplitHostPort(e.Node.GetShuffleAddress())
	return host
}

// Access is how a container reaches the cluster.
type Access struct {
	Identity *auth.Identity
	Dialer   auth.Dialer
	Cluster  blockstore.Options
}

// Access opens the container's credentials.
func (e *Env) Access() (Access, error) {
	identity, err := auth.ParseIdentity(e.Identity)
	if err != nil {
		return Access{}, fmt.Errorf("the container's identity: %w", err)
	}
	dialer := auth.Dialer{Roots: identity.Roots()}
	for _, text := range e.PlaintextNetworks {
		network, err := netip.ParsePrefix(text)
		if err != nil {
			return Access{}, err
		}
		dialer.Plaintext = append(dialer.Plaintext, network)
	}
	return Access{identity, dialer, blockstore.Options{
		NameNode: e.NameNode, Token: e.Token, Roots: dialer.Roots, PlaintextNetworks: dialer.Plaintext,
		Near: e.Node.GetId(), Local: e.Blocks, Patient: true,
	}}, nil
}

// Dial opens the container's credentials, and connects to the file system with them.
func (e *Env) Dial(ctx context.Context) (Access, *blockstore.Client, error) {
	access, err := e.Access()
	if err != nil {
		return access, nil, err
	}
	fs, err := blockstore.Dial(ctx, access.Cluster)
	return access, fs, err
}

// Plan reads the plan of the container's job.
func (e *Env) Plan() (*protocol.Plan, error) {
	plan := new(protocol.Plan)
	content, err := os.ReadFile(e.PlanFile)
	if err == nil {
		err = proto.Unmarshal(content, plan)
	}
	if err != nil {
		return nil, fmt.Errorf("read the job's plan: %w", err)
	}
	if plan.Version != protocol.PlanVersion {
		return nil, fmt.Errorf("the job's plan has version %d, and the cluster runs version %d; build the job with the cluster's release of sluice",
			plan.Version, protocol.PlanVersion)
	}
	return plan, nil
}
