package doctor

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/blockstore/admin"
	"github.com/sluice/sluice/blockstore/control"
	"github.com/sluice/sluice/net/hadoop/hadooppb"
	"github.com/sluice/sluice/net/quic"
)

const (
	// patience leaves time for a lost SYN, and callPatience for an election.
	patience, callPatience = 3 * time.Second, 8 * time.Second

	maxKnocks = 64
)

// A door is one port of a daemon.
type door struct {
	network, address string

	// forDaemons means that a client does without it.
	forDaemons bool
}

// A daemon is reachable if all its doors are.
type daemon struct {
	check check
	name  string
	doors []door
	dead  bool // to the NameNode
}

// reachability asks the cluster for its daemons, and knocks at each one's ports.
func reachability(ctx context.Context, options Options) []Finding {
	const c = check("cluster")
	if options.Cluster.NameNode == "" {
		return []Finding{c.found(OK, "this user has none set up, so none was tried; --cluster names one")}
	}
	daemons, err := survey(ctx, options.Cluster)
	all := make([]Finding, len(daemons))
	var knocking errgroup.Group
	knocking.SetLimit(maxKnocks)
	for i, d := range daemons {
		knocking.Go(func() error {
			all[i] = d.visit(ctx, options.HasDaemons)
			return nil
		})
	}
	_ = knocking.Wait()
	if err == nil {
		return append(all, c.found(OK, "a NameNode leads, and accepts this user"))
	}
	cause, advice, _ := strings.Cut(err.Error(), "; ")
	fix := "bring up a majority of the NameNodes: run 'sluice cluster start' on their hosts"
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) {
		fix = "correct token_file and ca_file in " + blockstore.ProfilePath()
	}
	return append(all, c.found(Fail, "the DataNodes are unknown, and were not tried: %s", cause).fix("%s", cmp.Or(advice, fix)))
}

// survey returns as many daemons as it could learn of, even with an error.
func survey(ctx context.Context, cluster blockstore.Options) (daemons []daemon, err error) {
	ctx, cancel := context.WithTimeout(ctx, callPatience)
	defer cancel()
	var members admin.Members
	var report hadooppb.NodeReportResponse
	err = call(ctx, cluster, admin.Protocol, admin.ListMembers, new(admin.Empty), &members)
	isHadoop := errors.Is(err, errors.ErrUnsupported)
	if err == nil || isHadoop {
		everyNode := &hadooppb.NodeReportRequest{Filter: hadooppb.NodeReportRequest_ALL.Enum()}
		err = call(ctx, cluster, hadooppb.NameNodeProtocol, "getDatanodeReport", everyNode, &report)
	}

	given, _ := blockstore.Address(cluster.NameNode) // or the calls have said so
	for address := range strings.SplitSeq(given, ",") {
		if !slices.ContainsFunc(members.Members, func(m *control.Member) bool { return m.Clients == address }) {
			daemons = append(daemons, daemon{check: "namenode", name: address, doors: []door{{"tcp", address, false}}})
		}
	}
	for _, m := range members.Members {
		if m.Clients != "" {
			daemons = append(daemons, daemon{check: "namenode", name: m.Clients, doors: []door{{"tcp", m.Clients, false}, {"tcp", m.Control, true}}})
		}
	}
	for _, node := range report.Nodes {
		id := node.GetId()
		at := func(port uint32) string { return net.JoinHostPort(id.GetIp(), strconv.Itoa(int(port))) }
		d := daemon{check: "datanode", name: id.GetUuid(), dead: id.GetIp() == ""}
		d.doors = []door{{"tcp", at(id.GetTransferPort()), false}, {"tcp", at(id.GetIpcPort()), false}}
		if !isHadoop {
			d.doors = append(d.doors, door{"udp", at(id.GetTransferPort()), true})
		}
		daemons = append(daemons, d)
	}
	return daemons, err
}

func call(ctx context.Context, cluster blockstore.Options, protocol, method string, request, response proto.Message) error {
	client, err := blockstore.Dial(ctx, cluster)
	if err != nil {
		return err
	}
	defer func() { _ = client.Close() }()
	caller := client.Extension(protocol)
	defer func() { _ = caller.Close() }()
	return caller.Call(ctx, method, request, response)
}

func (d daemon) visit(ctx context.Context, hasDaemons bool) Finding {
	const start = "run 'sluice cluster start' on its host"
	if d.dead {
		return d.check.found(Fail, "%s has not joined the NameNode", d.name).fix("%s, or 'sluice node remove %s' if it is gone for good", start, d.name)
	}
	var open []string
	for _, door := range d.doors {
		_, port, _ := net.SplitHostPort(door.address)
		label := strings.ToUpper(door.network) + " " + port
		err := door.knock(ctx)
		if err == nil {
			open = append(open, label)
			continue
		}
		if dial, ok := errors.AsType[*net.OpError](err); ok {
			err = dial.Err // the rest repeats the address
		}
		finding := d.check.found(Fail, "%s does not answer on %s: %v", d.name, label, err)
		if door.forDaemons && !hasDaemons {
			finding.Verdict, finding.Detail = Warn, finding.Detail+"; only the cluster's own hosts need that"
		}
		firewall := "let " + label + " from this host through the firewalls on the way"
		switch {
		case errors.As(err, new(*net.DNSError)):
			return finding.fix("correct the name, in --cluster or %s", blockstore.ProfilePath())
		case door.network == "udp":
			return finding.fix(`%s, or write pipeline = "tcp" in each DataNode's configuration`, firewall)
		case errors.Is(err, unix.ECONNREFUSED) && len(open) == 0:
			return finding.fix("%s; if it is running, %s", start, firewall)
		}
		return finding.fix("%s", firewall)
	}
	return d.check.found(OK, "%s answers on %s", d.name, strings.Join(open, ", "))
}

func (d door) knock(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, d.network, d.address)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	if d.network == "udp" {
		return quic.Knock(ctx, conn)
	}
	return nil
}
