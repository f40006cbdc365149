package namenode

import (
	"context"
	"crypto/tls"
	"net"
	"os"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/sluice/sluice/blockstore/control"
	"github.com/sluice/sluice/blockstore/placement"
	"github.com/sluice/sluice/net/auth"
	"github.com/sluice/sluice/net/seats"
)

const maxControlConnections = 16384

// controlServer answers DataNodes and operators.
type controlServer struct {
	control.UnimplementedControlServer
	n *NameNode
}

func (s *Server) serveControl(ctx context.Context, listener net.Listener) error {
	room := seats.NewRoom(seats.Options{Size: seats.Fit(maxControlConnections), Logger: s.log})
	certified := seats.Credentials(s.network.ServerTLS(auth.DataNode, auth.Operator), func(tls.ConnectionState) bool { return true })
	server := grpc.NewServer(
		grpc.Creds(s.network.Divert(certified)), grpc.UnknownServiceHandler(s.dispatch),
		grpc.ConnectionTimeout(10*time.Second), grpc.MaxConcurrentStreams(16), grpc.WaitForHandlers(true),
		// Fixed windows spare each small report a ping that would measure the link.
		grpc.StaticStreamWindowSize(4<<20), grpc.StaticConnWindowSize(4<<20),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: 30 * time.Second}))
	defer server.Stop()
	defer context.AfterFunc(ctx, server.Stop)()
	if err := server.Serve(room.Listener(listener)); ctx.Err() == nil {
		return err
	}
	return nil
}

func (n *NameNode) controlServices() services {
	all := services{}
	control.RegisterControlServer(all, controlServer{n: n})
	if n.extension.Control != nil {
		n.extension.Control(all)
	}
	return all
}

// PeerName returns the name on the certificate of a caller of the control port,
// if that has the role.
func PeerName(ctx context.Context, want auth.Role) (string, error) {
	p, _ := peer.FromContext(ctx)
	name, role := auth.PeerOf(p.AuthInfo.(credentials.TLSInfo).State)
	if role != want {
		return "", status.Errorf(codes.PermissionDenied, "this needs a certificate with the role %q, and that of %s has %q", want, name, role)
	}
	return name, nil
}

func (c controlServer) Status(ctx context.Context, _ *control.StatusRequest) (*control.ClusterStatus, error) {
	// A host without a NameNode has only its DataNode's certificate to ask with.
	if id, err := PeerName(ctx, auth.DataNode); err == nil {
		if err := c.n.refuseRemoved(id); err != nil {
			return nil, err
		}
	} else if _, err := PeerName(ctx, auth.Operator); err != nil {
		return nil, err
	}
	return c.n.status(), nil
}

func (n *NameNode) status() *control.ClusterStatus {
	reply := &control.ClusterStatus{ClusterId: n.clusterID, Pid: int64(os.Getpid()), Leader: true, SafeMode: n.whyUnwritable(), Site: n.options.Site}
	for _, m := range n.Members() {
		reply.Members = append(reply.Members, m.message())
	}
	n.mu.RLock()
	defer n.mu.RUnlock()
	counts := n.state.Counts()
	reply.Files, reply.Directories, reply.Blocks = counts.Files, counts.Directories, counts.Blocks
	n.addHealth(reply)
	reply.Hold = n.hold.Reason
	reply.UnknownBlocks, reply.UnknownBytes = n.blocks.Unknown()
	for _, node := range n.blocks.Nodes() {
		d := n.datanodes[node.ID]
		reply.Nodes = append(reply.Nodes, &control.NodeStatus{Id: d.ID, Location: d.location, Live: d.State == placement.Live, Draining: d.Draining, Disks: d.disks})
	}
	return reply
}

func (controlServer) Ping(context.Context, *control.Pulse) (*control.Pulse, error) {
	return new(control.Pulse), nil // a member that does not lead has refused it by now
}

func (c controlServer) Join(stream control.Control_JoinServer) error {
	id, err := PeerName(stream.Context(), auth.DataNode)
	if err != nil {
		return err
	}
	return newSession(c.n, id, stream).run(&c.n.loops)
}
