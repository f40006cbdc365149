package httpport

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"time"

	"github.com/sluice/sluice/net/auth"
)

// A pass is sealed, with its scope as the associated data:
//
//	version (1) | expiry in Unix seconds, big-endian (8) | token
const (
	passVersion = 1
	passHeader  = 9

	passLifetime = 24 * time.Hour

	// tokenReuse is for how long the passes of a claimed name hold one token. A daemon
	// keeps a client for each token, so a new one for every file would connect anew.
	tokenReuse = time.Minute
)

// Pass returns what lets its holder act as the caller within one scope, at any of the
// cluster's daemons, for up to a day. A redirect needs one: clients drop their
// headers when they follow it, a DataNode cannot verify a name, and a token in an
// address would be printed and logged. Only a NameNode makes them.
func (c *Caller) Pass(scope string) string {
	p, token := c.door.port, c.id.token
	if token == "" {
		token = c.tokenForName()
	}
	return p.sealPass(token, scope, time.Now())
}

// An issuedToken stands for a name whose claim has been verified.
type issuedToken struct {
	text string
	at   time.Time
}

// tokenForName asks about a token before it uses it again, as the name still holds
// when its tokens have been revoked.
func (c *Caller) tokenForName() string {
	p, last := c.door.port, c.visitor.issued.Load()
	if last == nil || time.Since(last.at) > tokenReuse || p.checkPatiently(c.door.request.Context(), last.text) != nil {
		last = &issuedToken{p.Site.Authority.IssueUserToken(c.id.user, passLifetime+tokenReuse).Encode(), time.Now()}
		c.visitor.issued.Store(last)
	}
	return last.text
}

func (p *port) passKey() []byte {
	if p.Site != nil {
		return p.Site.Authority.BlockKey().PassKey()
	}
	return p.API.PassKey()
}

func (p *port) sealPass(token, scope string, now time.Time) string {
	plain := binary.BigEndian.AppendUint64([]byte{passVersion}, uint64(now.Add(passLifetime).Unix()))
	return base64.RawURLEncoding.EncodeToString(newSeal(p.passKey()).Seal(nil, nil, append(plain, token...), []byte(scope)))
}

func (p *port) openPass(pass, scope string, now time.Time) (token string, err error) {
	key := p.passKey()
	if key == nil {
		return "", errNoLeader
	}
	sealed, _ := base64.RawURLEncoding.DecodeString(pass) // or it does not open
	plain, err := newSeal(key).Open(nil, nil, sealed, []byte(scope))
	switch {
	case err != nil || len(plain) < passHeader || plain[0] != passVersion:
		return "", invalid(errors.New("it came with a redirect for another path or operation, or has been cut short"))
	case now.Unix() > int64(binary.BigEndian.Uint64(plain[1:])):
		return "", invalid(errors.New("it came with a redirect that is over a day old"))
	}
	return string(plain[passHeader:]), nil
}

// Address returns that of the caller's host.
func (c *Caller) Address() netip.Addr { return addressOf(connectionOf(c.door.request).RemoteAddr()) }

func addressOf(end net.Addr) netip.Addr { return end.(*net.TCPAddr).AddrPort().Addr().Unmap() }

// URL returns the scheme and the host by which the caller has reached this port.
func (c *Caller) URL() url.URL {
	if connectionOf(c.door.request).isTLS() {
		return url.URL{Scheme: "https", Host: c.door.request.Host}
	}
	return url.URL{Scheme: "http", Host: c.door.request.Host}
}

// CanReach reports whether another daemon's HTTP port is likely to serve the caller
// by the same scheme.
func (c *Caller) CanReach(other netip.Addr) bool {
	conn, called := connectionOf(c.door.request), c.URL()
	return route{c.Address(), addressOf(conn.LocalAddr()), conn.isTLS(), called.Hostname()}.leadsTo(other, c.door.port.Gate.Plaintext)
}

// A route is how a caller has come to a NameNode.
type route struct {
	from, to netip.Addr
	isTLS    bool
	name     string // in the Host header
}

func (r route) leadsTo(other netip.Addr, plaintext auth.Networks) bool {
	onOneHost := r.from.IsLoopback() || r.from == r.to
	switch {
	case other.IsLoopback() && !onOneHost:
		return false
	case r.isTLS: // who verifies this certificate by its name cannot verify another by an address
		return r.name != auth.NameNode.ServerName()
	}
	return onOneHost && (other.IsLoopback() || other == r.to) || plaintext.Contains(other)
}
