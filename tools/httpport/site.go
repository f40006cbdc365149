package httpport

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/blockstore/clock"
)

const (
	// pageCheckTime outlasts an election.
	pageCheckTime = 10 * time.Second

	// recheckPeriod is how long a response can outlast its token.
	recheckPeriod = time.Second
)

type visitorKey struct{}

// Visitor returns a client that acts as whoever made a request to a [Site]. It is
// shared with their other requests: do not close it, or keep it past this one.
func Visitor(r *http.Request) *blockstore.Client {
	return r.Context().Value(visitorKey{}).(*blockstore.Client)
}

// Link returns the address at which a browser enters a site as a token's holder.
// The base is like http://127.0.0.1:9870.
func Link(base, token string) string {
	return base + "/?" + url.Values{tokenParameter: {token}}.Encode()
}

func (p *port) serveSite(w http.ResponseWriter, r *http.Request) error {
	token, err := p.tokenOf(r)
	if err != nil {
		return err
	}
	v, release, err := p.visitors.borrow(r.Context(), identity{token: token})
	if err != nil {
		return invalid(err)
	}
	defer release()
	if err := p.checkPatiently(r.Context(), token); err != nil {
		return err
	}
	welcome(w, r)

	r = r.Clone(context.WithValue(r.Context(), visitorKey{}, v.client))
	if query := r.URL.Query(); query.Has(tokenParameter) {
		query.Del(tokenParameter)
		r.URL.RawQuery = query.Encode() // or a page might repeat it in a link
		p.cookies.set(w, r, token)
		if wantsPage(r) { // a program may keep no cookies, and has no address bar
			w.Header().Set("Location", "/"+strings.TrimLeft(r.URL.RequestURI(), "/")) // two slashes would name a host
			w.WriteHeader(http.StatusSeeOther)
			return nil
		}
	}
	ctx, done := context.WithCancel(r.Context())
	defer done()
	go p.hangUpOnRefusal(ctx, connectionOf(r), token)
	p.Site.Handler.ServeHTTP(w, r)
	return nil
}

func (p *port) checkPatiently(ctx context.Context, token string) error {
	ctx, cancel := context.WithTimeout(ctx, pageCheckTime)
	defer cancel()
	return p.check(ctx, token)
}

// hangUpOnRefusal ends a download whose token is revoked or expires, which the
// DataNodes would go on serving. It lets one ride out an election.
func (p *port) hangUpOnRefusal(ctx context.Context, conn *connection, token string) {
	for clock.Sleep(ctx, recheckPeriod) {
		if err := p.checkPatiently(ctx, token); err != nil && !errors.Is(err, errNoLeader) {
			_ = conn.Close() // before the handler learns of it, or it might end its response in good form
			return
		}
	}
}
