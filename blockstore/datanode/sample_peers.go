package datanode

import (
	"cmp"
	"maps"
	"net/netip"
	"sync/atomic"

	"github.com/sluice/sluice/blockstore/control"
	"github.com/sluice/sluice/blockstore/internal/remote"
	"github.com/sluice/sluice/net/hadoop/hadooppb"
	"github.com/sluice/sluice/net/hadoop/transfer"
	"github.com/sluice/sluice/net/quic"
	"github.com/sluice/sluice/net/tcpstat"
)

// meters are where the node learns of its traffic, beside its QUIC dialer.
type meters struct {
	tcp      tcpstat.Meter
	listener atomic.Pointer[quic.Listener]
	probed   map[netip.AddrPort]PeerReading // at the last sample
}

// Meter returns what counts the node's TCP traffic, so that other services of the
// process can add their connections. A peer's name is its DataNode's ID.
func (d *DataNode) Meter() *tcpstat.Meter { return &d.peers.meters.tcp }

// A caller is an accepted connection, which is counted from its first genuine request.
type caller struct {
	*transfer.Conn
	meter    *tcpstat.Meter
	unfollow func() // nil until then

	reading, writing remote.Deadline
	owesStatus       bool // of the read that was its last operation
}

// introduce takes the node that the request says it comes from, since an address
// does not tell: nodes and clients may share one.
func (c *caller) introduce(header *hadooppb.ClientHeader, source *hadooppb.Node) {
	if c.unfollow != nil {
		return
	}
	name := remote.OriginOf(header.GetClient()).Node
	if source != nil {
		name = source.GetId().GetUuid()
	}
	c.unfollow = c.meter.Follow(c.Conn.Conn, name)
}

func (c *caller) leave() {
	if c.unfollow != nil {
		c.unfollow()
	}
}

// asSource describes a node just enough for the next member of a pipeline to name it.
func asSource(name string) *hadooppb.Node {
	none := new(uint32(0))
	return &hadooppb.Node{Id: &hadooppb.NodeID{Uuid: &name, Ip: new(""), HostName: new(""), TransferPort: none, HttpPort: none, IpcPort: none}}
}

// takeTraffic returns what has moved since the last call, except within this node.
func (d *DataNode) takeTraffic(probed map[netip.AddrPort]PeerReading) (moved []movement) {
	m, book := &d.peers.meters, d.peers.addressBook()
	add := func(s *control.LinkSample, probed bool) {
		if s.Peer != "" && s.Peer != d.options.Gate.Identity.Name {
			moved = append(moved, movement{s, probed})
		}
	}
	for peer, t := range m.tcp.Take() {
		add(&control.LinkSample{
			Peer: book.name(peer), SentBytes: t.SentBytes, ReceivedBytes: t.ReceivedBytes, TcpRetransmits: t.Retransmits, BlockedNanos: uint64(t.Blocked),
		}, false)
	}
	for _, t := range d.peers.quic.TakeTraffic() {
		add(&control.LinkSample{
			Peer: t.Name, SentBytes: t.SentBytes, ReceivedBytes: t.ReceivedBytes, BlockedNanos: uint64(t.Blocked),
			QuicSentPackets: t.SentPackets, QuicLostPackets: t.LostPackets, QuicRttNanos: int64(t.RTT), QuicMinRttNanos: int64(t.MinRTT),
		}, false)
	}
	callers := map[netip.AddrPort]string{}
	if listener := m.listener.Load(); listener != nil {
		for _, t := range listener.TakeTraffic() {
			callers[t.Address] = t.Name
			add(&control.LinkSample{Peer: t.Name, SentBytes: t.SentBytes, ReceivedBytes: t.ReceivedBytes}, false)
		}
	}
	for address, now := range probed {
		if more := now.since(m.probed[address]); more != (PeerReading{}) {
			add(&control.LinkSample{
				Peer: book.nodeAt(address, callers), SentBytes: more.SentBytes, ReceivedBytes: more.ReceivedBytes, TcpRetransmits: more.TCPRetransmits, UdpDrops: more.UDPDrops,
			}, true)
		}
	}
	m.probed = maps.Clone(probed)
	return moved
}

func (r PeerReading) since(before PeerReading) PeerReading {
	if r.SentBytes < before.SentBytes || r.ReceivedBytes < before.ReceivedBytes || r.TCPRetransmits < before.TCPRetransmits || r.UDPDrops < before.UDPDrops {
		return r // the probe has begun again
	}
	return PeerReading{r.SentBytes - before.SentBytes, r.ReceivedBytes - before.ReceivedBytes, r.TCPRetransmits - before.TCPRetransmits, r.UDPDrops - before.UDPDrops}
}

// An addressBook finds the registered nodes. It is never changed.
type addressBook struct {
	nodes  map[string]bool
	byPort map[netip.AddrPort]string
	byIP   map[netip.Addr]string // empty where nodes share one
}

// addressBook is made again only after the roster has changed.
func (p *peers) addressBook() *addressBook {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.book == nil {
		p.book = newAddressBook(p.roster)
	}
	return p.book
}

func newAddressBook(roster map[string]*control.Location) *addressBook {
	b := &addressBook{map[string]bool{}, map[netip.AddrPort]string{}, map[netip.Addr]string{}}
	for name, location := range roster {
		b.nodes[name] = true
		ip, err := netip.ParseAddr(location.GetIp())
		if err != nil {
			continue
		}
		b.byPort[netip.AddrPortFrom(ip, uint16(location.TransferPort))] = name
		if _, shared := b.byIP[ip]; shared || ip.IsLoopback() { // which any client of this host comes from too
			name = ""
		}
		b.byIP[ip] = name
	}
	return b
}

// name returns a node's ID if it can, and else the address.
func (b *addressBook) name(peer tcpstat.Peer) string {
	switch {
	case b.nodes[peer.Name]:
		return peer.Name
	case !peer.IP.IsValid():
		return otherPeers
	}
	return cmp.Or(b.byIP[peer.IP], peer.IP.String())
}

// nodeAt returns "" unless the address can only be one node's.
func (b *addressBook) nodeAt(address netip.AddrPort, callers map[netip.AddrPort]string) string {
	return cmp.Or(callers[address], b.byPort[address], b.byIP[address.Addr()])
}
