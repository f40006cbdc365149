package hadoop

import (
	"errors"
	"io/fs"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sluice/sluice/net/hadoop/hadooppb"
)

func TestAuthentication(t *testing.T) {
	forged := &Token{Identifier: testToken.Identifier, Password: []byte("guess")}
	inClear := func(o *ServerOptions) {
		o.Admit = func(conn net.Conn) (net.Conn, error) { return conn, errors.New("see plaintext_networks") }
	}
	for _, tt := range []struct {
		name   string
		server func(*ServerOptions)
		client ClientOptions
		class  string // of the refusal
		want   string // the user, or part of the refusal
	}{
		{name: "a verified claim", want: "alice"},
		{name: "a token outranks the claim", client: ClientOptions{User: "mallory", Token: &testToken}, want: "carol"},
		{name: "an empty token is none", client: ClientOptions{Token: &Token{}}, want: "alice"},
		{name: "a server without tokens goes by the claim", server: func(o *ServerOptions) { o.LookupToken = nil }, client: ClientOptions{Token: &testToken}, want: "alice"},
		{name: "and still verifies it", server: func(o *ServerOptions) { o.LookupToken = nil }, client: ClientOptions{User: "mallory", Token: &testToken}, class: AccessDenied, want: "mallory needs"},
		{name: "a refused claim", client: ClientOptions{User: "mallory"}, class: AccessDenied, want: "mallory needs a token"},
		{name: "zero options refuse all", server: func(o *ServerOptions) { *o = ServerOptions{} }, class: AccessDenied, want: "needs a token"},
		{name: "an unknown token", client: ClientOptions{Token: &Token{Identifier: []byte("old")}}, class: InvalidToken, want: "has expired"},
		{name: "a wrong password", client: ClientOptions{Token: forged}, class: InvalidToken, want: "another cluster"},
		{name: "not admitted", server: inClear, class: AccessDenied, want: "plaintext_networks"},
		{name: "not admitted, with a token", server: inClear, client: ClientOptions{Token: &testToken}, class: AccessDenied, want: "plaintext_networks"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			options := testOptions()
			if tt.server != nil {
				tt.server(&options)
			}
			address, _ := serve(t, newTestServer(options))
			user, err := ask(t.Context(), connect(t, address, tt.client), "whoami", "")
			if tt.class == "" {
				if err != nil || user != tt.want {
					t.Fatalf("whoami = %q, %v; want %s", user, err, tt.want)
				}
			} else if ClassOf(err) != tt.class || !errors.Is(err, fs.ErrPermission) || !strings.Contains(err.Error(), tt.want) {
				t.Fatalf("whoami = %q, %#v; want %s with %q", user, err, tt.class, tt.want)
			}
		})
	}
}

func TestAConnectionDoesNotOutliveItsToken(t *testing.T) {
	var expired atomic.Bool
	options := testOptions()
	options.LookupToken = func(identifier []byte) (string, []byte, error) {
		if expired.Load() {
			identifier = nil
		}
		return testOptions().LookupToken(identifier)
	}
	server := newTestServer(options)
	server.tokenPeriod = 0
	address, _ := serve(t, server)
	c := connect(t, address, ClientOptions{Token: &testToken})
	mustEcho(t, c)
	expired.Store(true)
	if _, err := ask(t.Context(), c, "echo", ""); ClassOf(err) != InvalidToken || !strings.Contains(err.Error(), "has expired") {
		t.Fatalf("echo = %v, want a refusal of the token", err)
	}
}

// This is what Java does when its user holds a token for some other service.
func TestChoosingSimpleStillVerifiesTheClaim(t *testing.T) {
	address, _ := serve(t, newTestServer(testOptions()))
	for user, want := range map[string]hadooppb.ReplyHeader_Outcome{"bob": hadooppb.ReplyHeader_SUCCESS, "mallory": hadooppb.ReplyHeader_FATAL} {
		c := dialRaw(t, address, saslPreamble+saslFrame(hadooppb.Sasl_NEGOTIATE, "", nil))
		var offer hadooppb.Sasl
		c.reply(&offer)
		if m := offer.Methods; len(m) != 2 || m[0].GetName() != methodToken || m[1].GetName() != methodSimple {
			t.Fatalf("offer = %v", &offer)
		}
		c.send(saslFrame(hadooppb.Sasl_INITIATE, methodSimple, nil) + contextFrame(user) + callFrame(3, "whoami", ""))
		if h := c.reply(&text{}); h.GetOutcome() != want || h.GetCallId() != 3 {
			t.Errorf("%s got %v, want %v for call 3", user, h, want)
		}
	}
}

func TestProofCannotBeReplayed(t *testing.T) {
	address, _ := serve(t, newTestServer(testOptions()))
	var response []byte
	for _, want := range []hadooppb.ReplyHeader_Outcome{hadooppb.ReplyHeader_SUCCESS, hadooppb.ReplyHeader_FATAL} {
		c := dialRaw(t, address, saslPreamble+saslFrame(hadooppb.Sasl_NEGOTIATE, "", nil))
		var step hadooppb.Sasl
		c.reply(&step)
		if response == nil {
			d, err := answerChallenge(step.Methods[0].Challenge, testToken.Identifier, "/default")
			if err != nil {
				t.Fatal(err)
			}
			response = d.response(digestPassword(testToken.Password))
		}
		c.send(saslFrame(hadooppb.Sasl_INITIATE, methodToken, response))
		if h := c.reply(&step); h.GetOutcome() != want {
			t.Fatalf("reply = %v, want %v", h, want)
		}
	}
}

func TestClientChecksTheServer(t *testing.T) {
	step := func(m *hadooppb.Sasl) string {
		frame, _ := endFrame(appendSuccessHeader(beginFrame(nil), saslCallID), m)
		return string(frame)
	}
	offer := func(name, mechanism, challenge string) string {
		return step(&hadooppb.Sasl{Step: hadooppb.Sasl_NEGOTIATE.Enum(), Methods: []*hadooppb.Sasl_Method{{Name: &name, Mechanism: &mechanism, Challenge: []byte(challenge)}}})
	}
	for want, script := range map[string]string{
		"did not prove":         offer(methodToken, mechanismDigest, `nonce="n"`) + step(&hadooppb.Sasl{Step: hadooppb.Sasl_SUCCESS.Enum(), Payload: []byte("rspauth=00")}),
		"hadoop.rpc.protection": offer(methodToken, mechanismDigest, `nonce="n",qop="auth-conf"`),
		"Kerberos":              offer("KERBEROS", "GSSAPI", ""),
	} {
		c := connect(t, recite(t, script), ClientOptions{Token: &testToken})
		if _, err := ask(t.Context(), c, "echo", ""); ClassOf(err) != AccessDenied || !strings.Contains(err.Error(), want) {
			t.Errorf("call = %v, want a refusal with %q", err, want)
		}
	}
}

// The example of RFC 2831, section 4.
func TestDigestMatchesTheRFC(t *testing.T) {
	d := digest{username: "chris", realm: "elwood.innosoft.com", uri: "imap/elwood.innosoft.com", nonce: "OA6MG9tEQGm2hh", clientNonce: "OA6MHXh6VqTrRk"}
	if got := d.clientProof("secret"); got != "d388dad90d4bbd760a152321f2143af7" {
		t.Errorf("client's proof = %s", got)
	}
	if got := d.serverProof("secret"); got != "rspauth=ea40f60335c427b5527b84dbabcdfffd" {
		t.Errorf("server's proof = %s", got)
	}
}
