package namenode

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/sluice/sluice/blockstore/control"
	"github.com/sluice/sluice/blockstore/namenode/internal/raftlog"
	"github.com/sluice/sluice/blockstore/placement"
	"github.com/sluice/sluice/net/hadoop/hadooppb"
)

// maxNodeLabel bounds a node's host name and rack, which go into every located block.
const maxNodeLabel = 255

// A datanode is what the NameNode knows of a node beyond its placement. The
// messages in it are replaced and never changed, so replies may share them.
type datanode struct {
	*placement.Node
	location *control.Location
	wire     *hadooppb.Node
	disks    []*control.DiskStatus
	heard    time.Time // its last heartbeat
	left     time.Time // when it became Away
	session  *session
}

// siteOf checks a location, and gives its rack the form that clients expect.
func siteOf(at *control.Location) (placement.Site, error) {
	ip, err := netip.ParseAddr(at.GetIp())
	switch {
	case err != nil || ip.IsUnspecified():
		return placement.Site{}, fmt.Errorf("%.64q is no address that clients could reach", at.GetIp())
	case at.TransferPort == 0 || max(at.TransferPort, at.IpcPort) > math.MaxUint16:
		return placement.Site{}, fmt.Errorf("%d and %d are not both ports", at.TransferPort, at.IpcPort)
	case max(len(at.HostName), len(at.Rack)) > maxNodeLabel:
		return placement.Site{}, fmt.Errorf("a host name or rack may have at most %d bytes", maxNodeLabel)
	}
	at.HostName, at.Rack = cmp.Or(at.HostName, at.Ip), "/"+cmp.Or(strings.Trim(at.Rack, "/"), "default-rack")
	return placement.Site{IP: ip.Unmap(), Rack: at.Rack}, nil
}

// register returns the node with the given ID, now at the given location.
func (n *NameNode) register(id string, at *control.Location, site placement.Site) (*datanode, error) {
	d := n.datanodes[id]
	if d == nil {
		node, err := n.blocks.AddNode(id, site)
		if err != nil {
			return nil, err
		}
		d = &datanode{Node: node, left: time.Now()}
		n.datanodes[id] = d
	}
	d.location = at
	d.wire = &hadooppb.Node{Rack: &at.Rack, Id: &hadooppb.NodeID{
		Uuid: &id, Ip: &at.Ip, HostName: &at.HostName, TransferPort: &at.TransferPort, IpcPort: &at.IpcPort, HttpPort: new(uint32(0)),
	}}
	return d, nil
}

func (n *NameNode) heartbeat(d *datanode, disks []*control.DiskStatus, transfers uint32) {
	working := make([]placement.Disk, 0, len(disks))
	for _, disk := range disks {
		if disk.Failure == "" {
			working = append(working, placement.Disk{Capacity: disk.CapacityBytes, Used: disk.UsedBytes, Free: max(disk.FreeBytes, 0)})
		}
	}
	d.disks, d.heard = disks, time.Now()
	n.blocks.Heartbeat(d.Node, working, int(transfers))
}

func (n *NameNode) loseAbsentNodes() {
	n.mu.Lock()
	defer n.unlock()
	for _, d := range n.datanodes {
		if d.State == placement.Away && time.Since(d.left) >= n.options.Timeouts.Repair {
			n.blocks.Lose(d.Node)
			n.log.Warn("a DataNode has been away for too long, so its blocks are copied elsewhere", "datanode", d.ID)
		}
	}
}

// The roster lists every DataNode that has joined. It tells a NameNode that has
// just started whom to wait for, before it takes a block for missing.
type rosterEntry struct {
	ID           string `json:"id"`
	IP           string `json:"ip"`
	HostName     string `json:"host_name"`
	TransferPort uint32 `json:"transfer_port"`
	IPCPort      uint32 `json:"ipc_port"`
	Rack         string `json:"rack"`
}

func (n *NameNode) loadRoster() {
	path := filepath.Join(n.options.Dir, rosterFile)
	var roster []rosterEntry
	content, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(content, &roster)
	}
	for _, e := range roster {
		at := &control.Location{Ip: e.IP, HostName: e.HostName, TransferPort: e.TransferPort, IpcPort: e.IPCPort, Rack: e.Rack}
		site, failure := siteOf(at)
		if failure == nil {
			_, failure = n.register(e.ID, at, site)
		}
		err = cmp.Or(err, failure)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		n.log.Warn("cannot read the list of DataNodes; it is made anew as they join", "file", path, "error", err)
	}
}

func (n *NameNode) saveRoster() error {
	n.rosterMu.Lock()
	defer n.rosterMu.Unlock()
	var roster []rosterEntry
	n.mu.RLock()
	for _, node := range n.blocks.Nodes() {
		at := n.datanodes[node.ID].location
		roster = append(roster, rosterEntry{node.ID, at.Ip, at.HostName, at.TransferPort, at.IpcPort, at.Rack})
	}
	n.mu.RUnlock()
	content, _ := json.MarshalIndent(roster, "", "\t") // strings and numbers cannot fail
	path := filepath.Join(n.options.Dir, rosterFile)
	if old, _ := os.ReadFile(path); string(old) == string(content) {
		return nil
	}
	return raftlog.WriteFile(path, content)
}
