package datanode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/blockstore/block"
	"github.com/sluice/sluice/blockstore/clock"
	"github.com/sluice/sluice/blockstore/control"
	"github.com/sluice/sluice/net/auth"
)

const (
	heartbeatInterval = time.Second

	// spaceNews is how many reported bytes bring a heartbeat forward.
	spaceNews = 4 << 20
)

// errStranger means that the node must not serve this NameNode, however often it asks.
var errStranger = errors.New("cannot join the cluster")

// A session is one connection with the NameNode. Only [session.report] sends.
type session struct {
	*DataNode
	nameNode string
	stream   control.Control_JoinClient
	outcomes chan *control.Outcome
}

// stayJoined starts a new session whenever the last has ended.
func (d *DataNode) stayJoined(ctx context.Context, location *control.Location) error {
	return control.Link{
		NameNodes: d.nameNodes, Identity: d.options.Gate.Identity, Peer: "NameNode", Logger: d.log,
		Session: func(ctx context.Context, conn *grpc.ClientConn, localIP string) error {
			return d.join(ctx, conn, proto.CloneOf(location), localIP)
		},
		Retry: func(err error) bool { return !errors.Is(err, errStranger) },
	}.Run(ctx)
}

func (d *DataNode) join(ctx context.Context, conn *grpc.ClientConn, location *control.Location, localIP string) error {
	location.Ip = cmp.Or(location.Ip, localIP)
	location.HostName = cmp.Or(location.HostName, location.Ip)
	if web := d.options.Web; web.Addr().IsUnspecified() || web.Addr().String() == location.Ip {
		location.WebPort = uint32(web.Port())
	}
	group, ctx := errgroup.WithContext(ctx)
	s := &session{DataNode: d, nameNode: control.Address(conn), outcomes: make(chan *control.Outcome)}
	group.Go(func() (err error) {
		if s.stream, err = control.NewControlClient(conn).Join(ctx); err == nil {
			err = s.greet(location)
		}
		if err != nil {
			return err
		}
		d.leader.Store(conn)
		defer d.leader.CompareAndSwap(conn, nil)
		group.Go(func() error {
			if err := s.report(ctx); !errors.Is(err, io.EOF) {
				return err
			}
			return nil // the receiving side is told why
		})
		return s.obey(ctx, group)
	})
	return d.replicas.disks.await(ctx, group.Wait)
}

func (s *session) greet(location *control.Location) error {
	disks := s.replicas.disks
	hello := &control.Hello{Location: location, ClusterId: disks.clusterID(), Disks: disks.status(), Mark: s.notebook.mark()}
	_ = s.stream.Send(&control.NodeMessage{Body: &control.NodeMessage_Hello{Hello: hello}}) // Recv tells why it failed
	order, err := s.stream.Recv()
	if code := status.Code(err); code == codes.FailedPrecondition || code == codes.PermissionDenied {
		return fmt.Errorf("%w: %s", errStranger, status.Convert(err).Message())
	} else if err != nil {
		return err
	}
	welcome := order.GetWelcome()
	if welcome.GetClusterId() == "" {
		return errors.New("the NameNode gave no welcome")
	}
	if err := disks.claim(welcome.ClusterId); err != nil {
		return fmt.Errorf("%w: %w", errStranger, err)
	}
	s.repairs.setRate(welcome.RepairRate)
	s.clients.Store(new(control.Reach(welcome.Clients, s.nameNode)))
	if s.key.Swap(new(auth.BlockKey(welcome.BlockTokenKey))) == nil {
		close(s.welcomed)
	}
	s.log.Info("joined the cluster", "cluster", welcome.ClusterId, "namenode", s.nameNode)
	s.learn(welcome.Members)
	return nil
}

func (s *session) learn(members *control.Members) {
	if err := s.nameNodes.Learn(members.GetAddresses()); err != nil {
		s.log.Warn("a restart will find only the NameNodes of the configuration", "error", err)
	}
}

// report sends the inventory, and from then on whatever changes.
func (s *session) report(ctx context.Context) error {
	if err := s.reportBlocks(s.replicas.disks.blocks()); err != nil {
		return err
	}
	err := s.sendReport(&control.Report{CompletesInventory: true})
	for beat := clock.Beat(heartbeatInterval); err == nil; {
		select {
		case <-beat:
			beat = clock.Beat(heartbeatInterval)
			s.tidy()
			err = errors.Join(s.reportChanges(), s.heartbeat(s.sampleWithin(0)))
		case <-s.replicas.news:
			err = s.reportChanges()
		case outcome := <-s.outcomes:
			if s.replicas.disks.news.Load() {
				err = s.heartbeat(nil)
			}
			err = errors.Join(err, s.reportChanges(), s.stream.Send(&control.NodeMessage{Body: &control.NodeMessage_Outcome{Outcome: outcome}}))
		case <-ctx.Done():
			return nil
		}
	}
	return err
}

// tidy lets go of what is no longer needed.
func (s *session) tidy() {
	s.replicas.expireFences()
	if s.transfers.Load() == 0 {
		s.pipes.Trim()
	}
}

func (s *session) reportChanges() error { return s.reportBlocks(s.replicas.takeChanged()) }

func (s *session) reportBlocks(ids []block.ID) error {
	for batch := range slices.Chunk(ids, control.MaxReportBlocks) {
		held, gone := s.replicas.describe(batch)
		var bytes int64
		for _, replica := range held {
			bytes += replica.Length
		}
		// The space goes first, so that a writer's next block is placed by it.
		if bytes >= spaceNews || len(gone) > 0 {
			if err := s.heartbeat(nil); err != nil {
				return err
			}
		}
		if err := s.sendReport(control.NewReport(held, gone)); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) sendReport(report *control.Report) error {
	return s.stream.Send(&control.NodeMessage{Body: &control.NodeMessage_Report{Report: report}})
}

// heartbeat carries a sample only once a second, however often it is sent.
func (s *session) heartbeat(sample *control.Sample) error {
	s.replicas.disks.news.Store(false)
	beat := &control.Heartbeat{Disks: s.replicas.disks.status(), Transfers: uint32(s.transfers.Load()), Leaving: s.replicas.disks.leaving(), Pace: s.comparison.offer(), Sample: sample}
	return s.stream.Send(&control.NodeMessage{Body: &control.NodeMessage_Heartbeat{Heartbeat: beat}})
}
