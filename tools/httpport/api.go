package httpport

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/net/auth"
	"github.com/sluice/sluice/net/hadoop"
)

// bodyPatience is how many times the port's patience an upload may pause, as a
// program may keep its output open while it computes.
const bodyPatience = 10

// An API is what either daemon serves to programs. No cookie counts there.
type API struct {
	// Serve gets the requests for Root and all under it, whoever sent them.
	Root  string
	Serve func(http.ResponseWriter, *http.Request, Door)

	// Client and PassKey are a DataNode's, as a NameNode has them from its [Site].
	// The key is nil until the node has joined.
	Client  func() blockstore.Options
	PassKey func() []byte
}

// Credentials are what a request shows. The first that is there counts, and a
// Bearer header comes before User.
type Credentials struct {
	// Pass is from [Caller.Pass], and must have been made for Scope.
	Pass, Scope string

	Token string

	// User is a claim, which a NameNode verifies as its client port would.
	User string
}

// ErrAnonymous means that a request shows no credentials.
var ErrAnonymous = errors.New("the request says nothing of who sent it")

// A Door is one request's way to the cluster.
type Door struct {
	port    *port
	answer  http.ResponseWriter
	request *http.Request
}

// A Caller is whoever sent a request to an [API].
type Caller struct {
	// Client acts as the caller, and is shared with their other requests.
	Client *blockstore.Client

	// Body is the request's, without a limit on the time that all of it may take.
	Body io.Reader

	door    Door
	id      identity
	visitor *visitor
}

// Enter calls serve if the credentials hold, and returns its error. Otherwise the
// error is [ErrAnonymous], or has the class [hadoop.InvalidToken], [hadoop.AccessDenied]
// or, if no leader could be asked, [hadoop.Standby].
func (d Door) Enter(shown Credentials, serve func(*Caller) error) error {
	p, conn := d.port, connectionOf(d.request)
	ctx, done := context.WithCancel(d.request.Context())
	defer done()
	id, err := d.identify(shown)
	if err == nil && id.token != "" {
		err = p.checkPatiently(ctx, id.token)
	}
	if errors.Is(err, errNoLeader) {
		return hadoop.Errorf(hadoop.Standby, "%v", err)
	} else if refused, ok := errors.AsType[*refusal](err); ok {
		return hadoop.Errorf(hadoop.InvalidToken, "%v", refused)
	} else if err != nil {
		return err
	}
	v, release, err := p.visitors.borrow(ctx, id)
	if err != nil {
		return err
	}
	defer release()
	welcome(d.answer, d.request)
	if id.token != "" {
		go p.hangUpOnRefusal(ctx, conn, id.token)
	}
	return serve(&Caller{v.client, &patientBody{body: d.request.Body, conn: conn}, d, id, v})
}

func (d Door) identify(shown Credentials) (id identity, err error) {
	token := cmp.Or(shown.Token, bearer(d.request))
	switch {
	case shown.Pass != "":
		if token, err = d.port.openPass(shown.Pass, shown.Scope, time.Now()); err != nil {
			return id, err
		}
	case token != "":
	case shown.User == "":
		return id, ErrAnonymous
	default:
		if err := d.verifyClaim(shown.User); err != nil {
			return id, hadoop.Errorf(hadoop.AccessDenied, "%v", err)
		}
		return identity{user: shown.User}, nil
	}
	id.token, err = d.port.vet(token)
	return id, err
}

// verifyClaim goes by the connection, so it refuses those that carry others' words.
// checkSource is not enough: over http:// to anything but loopback, a browser does
// not say which page a GET is for.
func (d Door) verifyClaim(user string) error {
	header := d.request.Header
	has := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return header.Get(name) != "" })
	}
	const advice = "; use a token from 'sluice token issue USER'"
	switch {
	case d.port.Site == nil:
		return errors.New("only a NameNode takes a user's name; follow its redirect")
	case has("Origin", "Referer", "Sec-Fetch-Site") || strings.HasPrefix(header.Get("User-Agent"), "Mozilla/"):
		return errors.New("a browser may not claim a user's name, as any page could have it do so" + advice)
	case has("Forwarded", "Via", "X-Forwarded-For", "X-Real-Ip"):
		return errors.New("a user's name cannot be verified through a proxy" + advice)
	}
	if err := auth.CheckUserName(user); err != nil {
		return err
	}
	return d.port.Gate.VerifyClaim(connectionOf(d.request).Conn, user)
}

// A patientBody has a deadline for each read, where net/http has one for the whole request.
type patientBody struct {
	body  io.Reader
	conn  *connection
	ended bool // from then on net/http reads the connection, with no deadline
}

func (b *patientBody) Read(p []byte) (int, error) {
	if !b.ended && b.body != http.NoBody {
		_ = b.conn.SetReadDeadline(time.Now().Add(bodyPatience * b.conn.patience)) // if it is closed, the read says so
	}
	n, err := b.body.Read(p)
	b.ended = err != nil
	return n, err
}
