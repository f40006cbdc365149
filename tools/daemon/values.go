package daemon

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
)

// An Address is an IP address and a port to listen on. Port 0 means any.
type Address struct{ netip.AddrPort }

func (a *Address) UnmarshalText(text []byte) (err error) {
	if a.AddrPort, err = netip.ParseAddrPort(string(text)); err != nil {
		return fmt.Errorf("%q is not an IP address and a port; write one such as 127.0.0.1:8020, or 0.0.0.0:8020 for all addresses", text)
	}
	return nil
}

// A Pipeline is what carries blocks between DataNodes. It also serves as a flag.
type Pipeline string

// The pipelines.
const (
	QUIC Pipeline = "quic"
	TCP  Pipeline = "tcp"
)

func (p Pipeline) String() string { return string(p) }
func (*Pipeline) Type() string    { return "quic|tcp" }

func (p *Pipeline) Set(text string) error {
	if lower := Pipeline(strings.ToLower(text)); lower == QUIC || lower == TCP {
		*p = lower
		return nil
	}
	return errors.New("write quic or tcp")
}
