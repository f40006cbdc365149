package quic

import (
	"net"
	"testing"
)

func TestZonesAreNamedAsPackageNetNamesThem(t *testing.T) {
	var c call
	for _, link := range append(must(net.Interfaces()), net.Interface{Index: 1_000_000_000, Name: "1000000000"}) {
		if got := c.zone(link.Index); got != link.Name {
			t.Errorf("interface %d has zone %q, want %q", link.Index, got, link.Name)
		}
	}
}
