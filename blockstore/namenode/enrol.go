package namenode

import (
	"context"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/blockstore/admin"
	"github.com/sluice/sluice/blockstore/clock"
	"github.com/sluice/sluice/blockstore/control"
	"github.com/sluice/sluice/net/auth"
	"github.com/sluice/sluice/net/hadoop"
)

func (n *NameNode) memberAddresses() (clients, control []string) {
	for _, member := range n.Members() {
		clients, control = append(clients, member.Clients), append(control, member.Control)
	}
	return clients, control
}

func (n *NameNode) invite(_ context.Context, r *admin.InviteRequest) (*admin.IssuedToken, error) {
	lifetime, err := tokenLifetime(r.LifetimeMs)
	if err != nil {
		return nil, err
	} else if r.Uses < 1 || r.Uses > admin.MaxJoinUses {
		return nil, hadoop.Errorf(hadoop.IllegalArgument, "a join token must have from 1 to %d uses, not %d", admin.MaxJoinUses, r.Uses)
	}
	clients, _ := n.memberAddresses()
	token := n.options.Authority.IssueJoinToken(strings.Join(clients, ","), r.NameNode, lifetime)
	invitation := token.Invitation()
	n.log.Info("issuing a join token", "id", invitation.ID, "namenode", r.NameNode, "uses", r.Uses, "lifetime", lifetime)
	return n.recordNewToken(&admin.TokenRecord{
		Id: invitation.ID, IssuedUnixMs: time.Now().UnixMilli(), ExpiryUnixMs: invitation.Expiry.UnixMilli(), NameNode: r.NameNode, Uses: r.Uses,
	}, token.Encode())
}

// enrol is safe to repeat, as the same key gets the same name, and uses a token once.
func (n *NameNode) enrol(_ context.Context, call *hadoop.Call, r *admin.EnrolRequest) (*admin.Enrolment, error) {
	o := n.options
	invitation, ok := auth.InvitationOf(call.TokenID)
	if !ok {
		return nil, refuseHost("a host needs a join token")
	} else if r.NameNode && !invitation.NameNode {
		return nil, refuseHost("the join token allows only a DataNode")
	}
	candidate, err := o.Authority.Examine(r.Request, r.Certificate)
	if err != nil {
		return nil, err
	}
	if err := n.checkName(candidate); err != nil {
		return nil, err
	}
	if err := n.useInvitation(invitation.ID, candidate.Fingerprint); err != nil {
		return nil, err
	}
	n.log.Info("enrolling a host", "name", candidate.Name, "from", call.Remote.Addr(), "namenode", r.NameNode, "token", invitation.ID)
	reply := &admin.Enrolment{ClusterId: n.clusterID, BlockSize: o.BlockSize, Replication: int32(o.Replication), CertificateLifetimeMs: o.CertificateLifetime.Milliseconds()}
	reply.Clients, reply.Control = n.memberAddresses()
	if reply.Certificates, err = o.Authority.Enrol(candidate, o.CertificateLifetime); err == nil && r.NameNode {
		reply.Authority, err = o.Authority.Encode()
	}
	return reply, err
}

func refuseHost(reason string) error {
	return hadoop.Errorf(hadoop.AccessDenied, "%s; run 'sluice cluster invite' for another", reason)
}

func (n *NameNode) checkName(c auth.Candidate) error {
	if err := n.refuseRemoved(c.Name); err != nil {
		return hadoop.Errorf(hadoop.AccessDenied, "%s", status.Convert(err).Message())
	}
	n.mu.RLock()
	defer n.mu.RUnlock()
	if !c.Returning && n.datanodes[c.Name] != nil {
		return hadoop.Errorf(hadoop.IOException, "there is a node named %s already; join with an empty SLUICE_HOME, to get another key and name", c.Name)
	}
	return nil
}

func (n *NameNode) useInvitation(id, key string) error {
	n.tokens.changing.Lock()
	defer n.tokens.changing.Unlock()
	switch record := n.tokenRecord(id); {
	case record == nil:
		return refuseHost("the cluster has no record of the join token")
	case n.refuses(record):
		return refuseHost("the join token has been revoked")
	case slices.Contains(record.UsedBy, key):
		return nil
	case len(record.UsedBy) >= int(record.Uses):
		return refuseHost("the join token is used up")
	default:
		record = proto.CloneOf(record)
		record.UsedBy = append(record.UsedBy, key)
		return n.putTokenRecord(id, record)
	}
}

// renewCertificate keeps the node's certificate young. A node that may not hold
// a session therefore cannot renew.
func (s *session) renewCertificate() {
	p, _ := peer.FromContext(s.ctx)
	held, lifetime := p.AuthInfo.(credentials.TLSInfo).State.PeerCertificates[0], s.n.options.CertificateLifetime
	// The wait is short because timers stand still while a host is suspended.
	const longestWait = time.Hour
	for wait := time.Duration(0); clock.Sleep(s.ctx, min(wait, longestWait)); {
		if wait = auth.UntilRenewal(held, lifetime); wait > 0 {
			continue
		}
		renewed, err := s.n.options.Authority.Renew(held, lifetime)
		if err == nil {
			_, err = s.ask(s.ctx, &control.Order{Body: &control.Order_Certificate{Certificate: renewed.Raw}})
		}
		if err == nil {
			held = renewed
		} else if wait = lifetime / 10; s.ctx.Err() == nil {
			s.n.log.Warn("cannot renew a DataNode's certificate", "datanode", s.id, "expiry", held.NotAfter, "error", err)
		}
	}
}
