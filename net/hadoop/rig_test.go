package hadoop

import (
	"context"
	"errors"
	"net"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/net/hadoop/hadooppb"
)

const (
	testProtocol = hadooppb.NameNodeProtocol

	// patience is how long a test waits for what should happen at once.
	patience = 30 * time.Second
)

type text = hadooppb.PathRequest

var testToken = Token{Identifier: []byte("\x00carol"), Password: []byte("\xffsecret"), Kind: DelegationTokenKind, Service: "127.0.0.1:8020"}

// testOptions lets in testToken as carol, and any claim but mallory's.
func testOptions() ServerOptions {
	return ServerOptions{
		VerifyClaim: func(_ net.Conn, user string) error {
			if user == "mallory" {
				return errors.New("mallory needs a token")
			}
			return nil
		},
		LookupToken: func(identifier []byte) (string, []byte, error) {
			if string(identifier) != string(testToken.Identifier) {
				return "", nil, errors.New("the token has expired")
			}
			return "carol", testToken.Password, nil
		},
	}
}

// newTestServer has the methods echo, slowEcho and whoami.
func newTestServer(options ServerOptions) *Server {
	s := NewServer(options)
	echo := func(_ context.Context, _ *Call, req *text) (*text, error) { return req, nil }
	HandleQuick(s, testProtocol, "echo", echo)
	Handle(s, testProtocol, "slowEcho", echo)
	HandleQuick(s, testProtocol, "whoami", func(_ context.Context, call *Call, _ *text) (*text, error) {
		return &text{Path: new(call.User)}, nil
	})
	return s
}

func listen(t testing.TB) net.Listener {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	return l
}

// serve runs s until stop is called or the test ends.
func serve(t testing.TB, s *Server) (address string, stop func()) {
	t.Helper()
	l := listen(t)
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- s.Serve(ctx, l) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := receive(t, done); err != nil {
			t.Errorf("Serve = %v", err)
		}
	})
	t.Cleanup(stop)
	return l.Addr().String(), stop
}

func dialer(address string) func(context.Context) (net.Conn, error) {
	return func(ctx context.Context) (net.Conn, error) { return new(net.Dialer).DialContext(ctx, "tcp", address) }
}

// connect fills in what options leaves out.
func connect(t testing.TB, address string, options ClientOptions) *Client {
	if options.Dial == nil {
		options.Dial = dialer(address)
	}
	if options.Protocol == "" {
		options.Protocol = testProtocol
	}
	if options.User == "" {
		options.User = "alice"
	}
	c := NewClient(options)
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func ask(ctx context.Context, c *Client, method, argument string) (string, error) {
	var result text
	err := c.Call(ctx, method, &text{Path: &argument}, &result)
	return result.GetPath(), err
}

func mustEcho(t testing.TB, c *Client) {
	t.Helper()
	if got, err := ask(t.Context(), c, "echo", "hello"); got != "hello" || err != nil {
		t.Fatalf("echo = %q, %v", got, err)
	}
}

// askLater makes a call on a goroutine of its own.
func askLater(ctx context.Context, c *Client, method string) <-chan error {
	done := make(chan error, 1)
	go func() {
		_, err := ask(ctx, c, method, "")
		done <- err
	}()
	return done
}

func receive[T any](t testing.TB, c <-chan T) T {
	t.Helper()
	select {
	case v := <-c:
		return v
	case <-time.After(patience):
		t.Fatal("timed out")
		panic("unreachable")
	}
}

// The rest builds and reads frames with the generated code, as a check on the
// headers that are coded by hand.

func frameOf(parts ...proto.Message) []byte {
	frame := beginFrame(nil)
	for _, part := range parts {
		frame, _ = endFrame(frame, part)
	}
	return frame
}

func callHeader(id int32) *hadooppb.CallHeader {
	return &hadooppb.CallHeader{Kind: new(int32(kindProtobuf)), Operation: new(int32(0)), CallId: &id, ClientId: make([]byte, 16), Retries: new(int32(0))}
}

func methodHeader(method string) *hadooppb.MethodHeader {
	return &hadooppb.MethodHeader{Method: &method, Protocol: new(testProtocol), Version: new(uint64(1))}
}

func callFrame(id int32, method, argument string) string {
	return string(frameOf(callHeader(id), methodHeader(method), &text{Path: &argument}))
}

func contextFrame(user string) string {
	return string(frameOf(callHeader(contextCallID), &hadooppb.ConnectionContext{User: &hadooppb.ConnectionContext_User{Effective: &user}}))
}

func saslFrame(step hadooppb.Sasl_Step, method string, payload []byte) string {
	m := &hadooppb.Sasl{Step: &step, Payload: payload}
	if method != "" {
		m.Methods = []*hadooppb.Sasl_Method{{Name: &method, Mechanism: new("")}}
	}
	return string(frameOf(callHeader(saslCallID), m))
}

const (
	simplePreamble = "hrpc\x09\x00\x00"
	saslPreamble   = "hrpc\x09\x00\xdf"
)

type rawConn struct {
	net.Conn
	t  *testing.T
	in frameReader
}

func dialRaw(t *testing.T, address, opening string) rawConn {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(patience))
	c := rawConn{conn, t, newFrameReader(conn)}
	c.send(opening)
	return c
}

func (c rawConn) send(s string) {
	c.t.Helper()
	if _, err := c.Write([]byte(s)); err != nil {
		c.t.Fatal(err)
	}
}

// reply returns the next reply's header, and fills result if it is a success.
func (c rawConn) reply(result proto.Message) *hadooppb.ReplyHeader {
	c.t.Helper()
	header := new(hadooppb.ReplyHeader)
	frame, err := c.in.next(MaxReply)
	if err == nil {
		err = decodePart(frame, header)
	}
	if err != nil {
		c.t.Fatal(err)
	}
	_, body, _ := cutPart(frame)
	if header.GetOutcome() == hadooppb.ReplyHeader_SUCCESS {
		if err := decodePart(body, result); err != nil {
			c.t.Fatal(err)
		}
	} else if len(body) > 0 {
		c.t.Fatalf("%d bytes follow a failure, which makes Java hang up", len(body))
	}
	return header
}
