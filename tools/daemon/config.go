package daemon

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/blockstore/datanode"
	"github.com/sluice/sluice/blockstore/namenode"
	"github.com/sluice/sluice/net/auth"
	"github.com/sluice/sluice/tools/quantity"
)

// Hadoop's usual ports, and the one on which it serves DataNodes apart from
// clients.
const (
	ClientPort   = 8020
	ControlPort  = 8022
	TransferPort = 9866
	IPCPort      = 9867

	NameNodeWebPort = 9870
	DataNodeWebPort = 9864
)

const (
	// MinMemory is the least that a node may offer: room for a job's master and a task.
	MinMemory = quantity.Size(64 << 20)

	// A task asks for half a core.
	minCores, maxCores = 0.5, 1 << 16
)

// Loopback is where daemons listen unless they are told otherwise.
var Loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// Common holds the keys of both daemons.
type Common struct {
	Listen            Address       `toml:"listen"`
	PIDFile           string        `toml:"pid_file"`
	PlaintextNetworks auth.Networks `toml:"plaintext_networks"`

	// WebListen is zero unless the file sets it. WebHosts are more names for that port.
	WebListen Address  `toml:"web_listen"`
	WebHosts  []string `toml:"web_hosts"`
}

// NameNodeConfig is a NameNode's TOML file.
type NameNodeConfig struct {
	Common
	ControlListen   Address           `toml:"control_listen"`
	Dir             string            `toml:"dir"`
	AuthorityDir    string            `toml:"authority_dir"`
	BlockSize       quantity.Size     `toml:"block_size"`
	Replication     int               `toml:"replication"`
	TrashInterval   quantity.Duration `toml:"trash_interval"`
	RepairAfter     quantity.Duration `toml:"repair_after"`
	RepairRate      quantity.Size     `toml:"repair_rate"`
	TrustedNetworks auth.Networks     `toml:"trusted_networks"`

	// Peers are the control addresses at which a new member finds the others.
	Peers     []string   `toml:"peers"`
	Advertise netip.Addr `toml:"advertise"`

	CertificateLifetime quantity.Duration `toml:"certificate_lifetime"`

	// Queues gives each its weight. There is always one named "default".
	Queues       map[string]float64 `toml:"queues"`
	PreemptAfter quantity.Duration  `toml:"preempt_after"`
}

// LoadNameNode reads and checks a file, fills in the defaults, and makes its
// paths absolute.
func LoadNameNode(path string) (*NameNodeConfig, error) {
	c := &NameNodeConfig{
		Common:        Common{Listen: Address{netip.AddrPortFrom(Loopback, ClientPort)}},
		ControlListen: Address{netip.AddrPortFrom(Loopback, ControlPort)},
		BlockSize:     128 << 20,
		Replication:   3,
		TrashInterval: quantity.Duration{Duration: 24 * time.Hour},
		RepairAfter:   quantity.Duration{Duration: time.Minute},
		RepairRate:    namenode.DefaultRepairRate,
		PreemptAfter:  quantity.Duration{Duration: time.Second},

		CertificateLifetime: quantity.Duration{Duration: auth.CertificateLifetime},
	}
	return c, load(path, c)
}

func (c *NameNodeConfig) paths() []*string { return []*string{&c.PIDFile, &c.Dir, &c.AuthorityDir} }

func (c *NameNodeConfig) check() error {
	switch {
	case c.Dir == "":
		return errors.New("dir is missing; name the directory that holds the namespace")
	case c.AuthorityDir == "":
		return errors.New("authority_dir is missing; name the directory that holds authority.pem")
	case c.BlockSize <= 0 || c.BlockSize%512 != 0:
		return fmt.Errorf("block_size is %d, which is not a positive multiple of 512; write a size such as 128MiB", c.BlockSize)
	case c.Replication < 1:
		return fmt.Errorf("replication is %d; write 1 or more", c.Replication)
	case c.RepairAfter.Duration <= 0:
		return errors.New("repair_after is 0; write how long a node may be away before its blocks are copied, such as 60s")
	case c.RepairRate < namenode.MinRepairRate:
		return fmt.Errorf("repair_rate is %v; write the bytes a second for each node, 1MB or more", c.RepairRate)
	case c.PreemptAfter.Duration <= 0:
		return errors.New("preempt_after is 0; write a time such as 1s, or 365d for never")
	case c.CertificateLifetime.Duration < auth.MinCertificateLifetime:
		return fmt.Errorf("certificate_lifetime is %v; write %v or more, such as 30d", c.CertificateLifetime, auth.MinCertificateLifetime)
	case c.Advertise.IsUnspecified():
		return fmt.Errorf("advertise is %v; write the address at which others reach this NameNode", c.Advertise)
	case slices.ContainsFunc(c.Peers, lacksHostOrPort):
		return fmt.Errorf("peers is %q; write HOST:PORT for each, with the port of that NameNode's control_listen", c.Peers)
	}
	return nil
}

// DataNodeConfig is a DataNode's TOML file.
type DataNodeConfig struct {
	Common
	IPCListen Address      `toml:"ipc_listen"`
	Advertise netip.Addr   `toml:"advertise"`
	HostName  string       `toml:"host_name"`
	NameNode  string       `toml:"namenode"`
	Identity  string       `toml:"identity"`
	Rack      string       `toml:"rack"`
	Pipeline  Pipeline     `toml:"pipeline"`
	Disks     []DiskConfig `toml:"disk"`

	ScrubInterval quantity.Duration `toml:"scrub_interval"`

	// These are the NodeManager's. Each is zero unless the file sets it.
	Memory        quantity.Size `toml:"memory"`
	Cores         float64       `toml:"cores"`
	WorkDir       string        `toml:"work_dir"`
	SharedDir     string        `toml:"shared_dir"`
	ShuffleListen Address       `toml:"shuffle_listen"`
	ScratchShare  float64       `toml:"scratch_share"`
}

// DiskConfig is one [[disk]] table.
type DiskConfig struct {
	Path string `toml:"path"`

	// These are the most requests in flight, and the longest. Zero means no limit.
	QueueDepth  int           `toml:"queue_depth"`
	RequestSize quantity.Size `toml:"request_size"`

	// ScratchShare is nil for the node's. Zero keeps scratch off the disk.
	ScratchShare *float64 `toml:"scratch_share"`

	// Rate is in bytes a second. Zero means no limit.
	Rate quantity.Size `toml:"rate"`

	// ScrubRate is the scrubber's part of that. Zero means the default.
	ScrubRate quantity.Size `toml:"scrub_rate"`

	// Drain has everything moved off the disk.
	Drain bool `toml:"drain"`
}

// LoadDataNode is like [LoadNameNode].
func LoadDataNode(path string) (*DataNodeConfig, error) {
	c := &DataNodeConfig{
		Common:    Common{Listen: Address{netip.AddrPortFrom(Loopback, TransferPort)}},
		IPCListen: Address{netip.AddrPortFrom(Loopback, IPCPort)},
		NameNode:  netip.AddrPortFrom(Loopback, ControlPort).String(),
		Rack:      "/default-rack",
		Pipeline:  QUIC,

		ScrubInterval: quantity.Duration{Duration: datanode.DefaultScrubInterval},
	}
	err := load(path, c)
	c.Rack = "/" + strings.Trim(c.Rack, "/")
	return c, err
}

func (c *DataNodeConfig) paths() []*string {
	paths := []*string{&c.PIDFile, &c.Identity, &c.WorkDir, &c.SharedDir}
	for i := range c.Disks {
		paths = append(paths, &c.Disks[i].Path)
	}
	return paths
}

// NameNodes returns the addresses in the key namenode.
func (c *DataNodeConfig) NameNodes() []string {
	return strings.Split(strings.ReplaceAll(c.NameNode, " ", ""), ",")
}

func lacksHostOrPort(address string) bool {
	host, port, _ := net.SplitHostPort(address)
	return host == "" || port == "" || strings.Trim(port, "0123456789") != ""
}

func (c *DataNodeConfig) check() error {
	switch {
	case slices.ContainsFunc(c.NameNodes(), lacksHostOrPort):
		return fmt.Errorf("namenode is %q; write HOST:PORT, with the port of the NameNode's control_listen, or several with commas between", c.NameNode)
	case c.Identity == "":
		return errors.New("identity is missing; name the file that holds this node's certificate and key")
	case strings.Trim(c.Rack, "/") == "":
		return errors.New("rack is empty; write a name such as /rack-1")
	case c.Advertise.IsUnspecified():
		return fmt.Errorf("advertise is %v; write the address at which others reach this node", c.Advertise)
	case c.Memory != 0 && c.Memory < MinMemory:
		return fmt.Errorf("memory is %v, in which no job can run; write %v or more", c.Memory, MinMemory)
	case c.Cores != 0 && !(c.Cores >= minCores && c.Cores <= maxCores):
		return fmt.Errorf("cores is %v; write a number from %v to %v", c.Cores, minCores, maxCores)
	case !(c.ScratchShare >= 0 && c.ScratchShare <= 1):
		return fmt.Errorf("scratch_share is %v; write a fraction of each disk, such as 0.5", c.ScratchShare)
	case c.ScrubInterval.Duration != 0 && c.ScrubInterval.Duration < time.Second:
		return fmt.Errorf("scrub_interval is %v; write 1s or more, such as 14d, or 0 for never", c.ScrubInterval)
	case len(c.Disks) == 0:
		return errors.New("there is no disk; add a [[disk]] table with the path of one that 'sluice disk format' has prepared")
	}
	if err := c.Pipeline.Set(c.Pipeline.String()); err != nil {
		return fmt.Errorf("pipeline is %q; %w", c.Pipeline, err)
	}
	seen := map[string]bool{}
	for i, disk := range c.Disks {
		switch {
		case disk.Path == "":
			return fmt.Errorf("[[disk]] number %d has no path", i+1)
		case disk.Rate < 0:
			return fmt.Errorf("the rate of %s is negative; write one such as 200MB, or none", disk.Path)
		case disk.ScrubRate < 0:
			return fmt.Errorf("the scrub_rate of %s is negative; write one such as 32MiB, or none", disk.Path)
		case seen[disk.Path]:
			return fmt.Errorf("the disk %s is listed twice", disk.Path)
		}
		if err := disk.check(); err != nil {
			return fmt.Errorf("%s: %w", disk.Path, err)
		}
		seen[disk.Path] = true
	}
	return nil
}
