package main

import (
	"fmt"
	"net/netip"
	"time"

	"github.com/sluice/sluice/blockstore/namenode"
	"github.com/sluice/sluice/blockstore/placement"
	"github.com/sluice/sluice/scheduler/resources"
)

const (
	cores, memory             = 8, 64 << 30
	disks, diskSize, diskRate = 12, 4e12, 200e6
	linkRate                  = 10e9 / 8
	coreRate                  = 1e9 // bytes that a core maps, or reduces, in a second
)

// A server works through so many bytes a second, in order of arrival.
type server struct {
	rate float64
	free time.Duration // when it will have done all that it was given
}

// serve returns when it will have done these bytes.
func (s *server) serve(now time.Duration, bytes int64) time.Duration {
	s.free = max(s.free, now) + time.Duration(float64(bytes)/s.rate*float64(time.Second))
	return s.free
}

type rack struct {
	name   string
	link   server // into it
	doomed bool
}

type machine struct {
	id   string
	ip   netip.Addr
	rack *rack
	dead bool
	used int64

	unshelved []int32 // the maps whose input it holds, until a worker has told the master their disks

	cores, disks, in, out server
	repairIn, repairOut   server // the throttle

	stored  *placement.Node
	offered *resources.Node
}

func newMachines(nodes, racks int) (machines []*machine) {
	for r := range racks {
		size := nodes*(r+1)/racks - len(machines)
		rack := &rack{name: fmt.Sprint("/rack-", r), link: server{rate: float64(size) * linkRate / 2}, doomed: r == racks-1}
		for range size {
			i := len(machines)
			machines = append(machines, &machine{
				id: fmt.Sprint("node-", i), ip: netip.AddrFrom4([4]byte{10, 0, byte(i >> 8), byte(i)}), rack: rack,
				cores: server{rate: cores * coreRate}, disks: server{rate: disks * diskRate}, in: server{rate: linkRate}, out: server{rate: linkRate},
				repairIn: server{rate: namenode.DefaultRepairRate}, repairOut: server{rate: namenode.DefaultRepairRate},
			})
		}
	}
	return machines
}

// send returns when the bytes will have reached another machine.
func (m *machine) send(now time.Duration, to *machine, bytes int64) time.Duration {
	if to == m {
		return now
	}
	end := max(m.out.serve(now, bytes), to.in.serve(now, bytes))
	if to.rack != m.rack {
		end = max(end, to.rack.link.serve(now, bytes))
	}
	return end
}

// shuffle returns when the machine will have fetched so many bytes from all the others,
// and served them as many.
func (m *machine) shuffle(now time.Duration, bytes int64) time.Duration {
	return max(m.disks.serve(now, bytes), m.out.serve(now, bytes), m.in.serve(now, bytes), m.rack.link.serve(now, bytes))
}
