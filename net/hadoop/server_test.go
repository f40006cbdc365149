package hadoop

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice/sluice/net/hadoop/hadooppb"
)

func TestFailedCallsKeepTheConnection(t *testing.T) {
	var connections atomic.Int32
	options := testOptions()
	options.Admit = func(conn net.Conn) (net.Conn, error) { connections.Add(1); return conn, nil }
	s := newTestServer(options)
	misbehave := func(_ context.Context, _ *Call, req *text) (*text, error) {
		switch req.GetPath() {
		case "exception":
			return nil, fmt.Errorf("open: %w", Errorf(FileNotFound, "no /x"))
		case "error":
			return nil, errors.New("disk on fire")
		case "panic":
			panic("private detail")
		case "nil":
			return nil, nil
		}
		return &text{}, nil
	}
	Handle(s, testProtocol, "slow", misbehave)
	HandleQuick(s, testProtocol, "quick", misbehave)
	HandleQuick(s, testProtocol, "picky", func(context.Context, *Call, *hadooppb.RenameRequest) (*text, error) { return nil, nil })
	address, _ := serve(t, s)
	c := connect(t, address, ClientOptions{})
	for _, tt := range []struct{ methods, argument, class, message string }{
		{"slow quick", "exception", FileNotFound, "open: no /x"},
		{"slow quick", "error", IOException, "disk on fire"},
		{"slow quick", "panic", ServerFault, "hit a bug in the server"},
		{"slow quick", "nil", ServerFault, "required field"},
		{"slow quick", "incomplete", ServerFault, "required field"},
		{"picky", "", IllegalArgument, "required field"},
		{"missing", "", NoSuchMethod, `"missing"`},
		{"echo", strings.Repeat("x", MaxRequest), IllegalArgument, "over the limit"},
	} {
		for method := range strings.FieldsSeq(tt.methods) {
			_, err := ask(t.Context(), c, method, tt.argument)
			if ClassOf(err) != tt.class || !strings.Contains(err.Error(), tt.message) {
				t.Errorf("%s(%.10s) = %#v, want %s with %q", method, tt.argument, err, tt.class, tt.message)
			}
			mustEcho(t, c)
		}
	}
	if n := connections.Load(); n != 1 {
		t.Errorf("the client used %d connections", n)
	}
	if _, err := ask(t.Context(), connect(t, address, ClientOptions{Protocol: "other"}), "echo", ""); ClassOf(err) != NoSuchProtocol {
		t.Errorf("a call of another protocol = %v", err)
	}
}

func TestBrokenProtocolIsExplained(t *testing.T) {
	address, _ := serve(t, newTestServer(testOptions()))
	hello := simplePreamble + contextFrame("alice")
	writable := callHeader(1)
	writable.Kind = new(int32(1))
	for _, tt := range []struct{ name, input, message string }{
		{"another protocol", "SSH-2.0-OpenSSH\r\n", `start with "hrpc"`},
		{"an old version", "hrpc\x07\x00\x00", "version 7"},
		{"an unknown authentication", "hrpc\x09\x00\x51", "authentication protocol 81"},
		{"a large frame from a stranger", simplePreamble + "\x00\x00\x20\x01", "limit of 8192"},
		{"a large frame from a user", hello + "\x00\x10\x00\x01", "limit of 1048576"},
		{"a call before the context", simplePreamble + callFrame(0, "echo", ""), "needs call ID -3"},
		{"a second context", hello + contextFrame("root"), "after the handshake"},
		{"an empty frame", hello + "\x00\x00\x00\x00", "ends inside"},
		{"a Writable call", hello + string(frameOf(writable)), "protobuf kind"},
		{"SASL out of order", saslPreamble + saslFrame(hadooppb.Sasl_INITIATE, methodToken, nil), "SASL starts with"},
		{"no user", simplePreamble + contextFrame("") + callFrame(0, "echo", ""), "names no user"},
		{"a line break in the user", simplePreamble + contextFrame("a\nb") + callFrame(0, "echo", ""), "control characters"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			c := dialRaw(t, address, tt.input)
			if h := c.reply(nil); h.GetOutcome() != hadooppb.ReplyHeader_FATAL || !strings.Contains(h.GetMessage(), tt.message) {
				t.Errorf("reply = %v, want FATAL with %q", h, tt.message)
			}
			if _, err := c.in.ReadByte(); !errors.Is(err, io.EOF) {
				t.Errorf("then %v, want EOF", err)
			}
		})
	}
}

func TestHTTPGetsDirections(t *testing.T) {
	address, _ := serve(t, newTestServer(testOptions()))
	response, err := http.Get("http://" + address + "/webhdfs/v1/")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	if body, err := io.ReadAll(response.Body); err != nil || response.StatusCode != http.StatusBadRequest || !strings.Contains(string(body), "hdfs://") {
		t.Errorf("GET = %s, %q, %v", response.Status, body, err)
	}
}

func TestReplyDoesNotWaitForTheRestOfTheNextFrame(t *testing.T) {
	address, _ := serve(t, newTestServer(testOptions()))
	second := callFrame(8, "echo", "second")
	c := dialRaw(t, address, simplePreamble+contextFrame("alice")+callFrame(7, "echo", "first")+string(frameOf(callHeader(pingCallID)))+second[:9])
	var result text
	if h := c.reply(&result); h.GetCallId() != 7 || result.GetPath() != "first" {
		t.Fatalf("reply = %v, %v", h, &result)
	}
	c.send(second[9:])
	if h := c.reply(&result); h.GetCallId() != 8 || result.GetPath() != "second" {
		t.Fatalf("reply = %v, %v", h, &result)
	}
}

func TestSilentStrangerIsDropped(t *testing.T) {
	s := newTestServer(testOptions())
	s.handshakeTimeout = 20 * time.Millisecond
	address, _ := serve(t, s)
	if _, err := dialRaw(t, address, "hr").in.ReadByte(); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("read = %v, want a closed connection", err)
	}
}

func TestCallsInFlightAreBounded(t *testing.T) {
	const calls = MaxCalls + 50
	s := newTestServer(testOptions())
	started, release := make(chan struct{}, calls), make(chan struct{})
	Handle(s, testProtocol, "wait", func(ctx context.Context, _ *Call, req *text) (*text, error) {
		started <- struct{}{}
		select {
		case <-release:
		case <-ctx.Done():
		}
		return req, nil
	})
	address, _ := serve(t, s)
	var flood strings.Builder
	for id := range int32(calls) {
		flood.WriteString(callFrame(id, "wait", ""))
	}
	c := dialRaw(t, address, simplePreamble+contextFrame("alice")+flood.String())
	for range MaxCalls {
		receive(t, started)
	}
	mustEcho(t, connect(t, address, ClientOptions{}))
	if n := len(started); n > 0 {
		t.Errorf("%d calls ran past the limit", n)
	}
	close(release)
	answered := map[uint32]bool{}
	for range calls {
		answered[c.reply(&text{}).GetCallId()] = true
	}
	if len(answered) != calls {
		t.Errorf("%d calls were answered, want %d", len(answered), calls)
	}
}

func TestClientThatNeverReadsHoldsUpOnlyItself(t *testing.T) {
	for _, method := range []string{"echo", "slowEcho"} {
		t.Run(method, func(t *testing.T) {
			t.Parallel()
			s := newTestServer(testOptions())
			s.writeTimeout = 500 * time.Millisecond
			address, _ := serve(t, s)
			deaf := dialRaw(t, address, simplePreamble+contextFrame("alice"))
			dropped := make(chan error, 1)
			go func() {
				// 256 MiB is far more than the sockets and the server's limits hold.
				frame := []byte(callFrame(1, method, strings.Repeat("x", 64<<10)))
				var err error
				for i := 0; i < 4096 && err == nil; i++ {
					_, err = deaf.Write(frame)
				}
				dropped <- err
			}()
			for other := connect(t, address, ClientOptions{}); len(dropped) == 0; time.Sleep(5 * time.Millisecond) {
				mustEcho(t, other)
			}
			if err := <-dropped; err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
				t.Errorf("flooding ended with %v, want the server to hang up", err)
			}
		})
	}
}

func TestHandlersEndWithTheirConnection(t *testing.T) {
	s := newTestServer(testOptions())
	started, ended := make(chan *Call, 1), make(chan struct{}, 1)
	Handle(s, testProtocol, "wait", func(ctx context.Context, call *Call, _ *text) (*text, error) {
		started <- call
		<-ctx.Done()
		ended <- struct{}{}
		return nil, ctx.Err()
	})
	address, stop := serve(t, s)
	opening := simplePreamble + contextFrame("alice") + callFrame(5, "wait", "")

	c := dialRaw(t, address, opening)
	if call := receive(t, started); call.ID != 5 || !call.HasClientID || call.Remote.String() != c.LocalAddr().String() {
		t.Errorf("call = %+v", call)
	}
	_ = c.Close()
	receive(t, ended)

	dialRaw(t, address, opening)
	receive(t, started)
	stop()
	if len(ended) == 0 {
		t.Error("Serve returned before its handler")
	}
}
