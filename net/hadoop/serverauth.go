package hadoop

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/net/hadoop/hadooppb"
)

const maxUserName = 255

// A refusedError ends a handshake with an answer that says why.
type refusedError struct {
	error
	answer []byte
}

func unauthorized(id int32, err error, class string) error {
	return &refusedError{err, failureFrame(id, hadooppb.ReplyHeader_UNAUTHORIZED, exception(err, class))}
}

// handshake establishes who is calling. If refusal is not nil, it only goes
// far enough to deliver that.
func (c *serverConn) handshake(refusal error) error {
	if err := c.conn.SetReadDeadline(time.Now().Add(c.server.handshakeTimeout)); err != nil {
		return err
	}
	sasl, err := c.readPreamble()
	if err != nil {
		return err
	}
	if refusal != nil {
		return c.refuse(refusal)
	}
	if sasl {
		if err := c.negotiate(); err != nil {
			return err
		}
	}
	var hello hadooppb.ConnectionContext
	if err := c.expect(contextCallID, &hello); err != nil {
		return err
	}
	if c.call.TokenID == nil {
		c.call.User = hello.GetUser().GetEffective()
		if err := c.verifyClaim(c.call.User); err != nil {
			return c.refuse(err)
		}
	}
	return c.conn.SetReadDeadline(time.Time{})
}

func (c *serverConn) readPreamble() (sasl bool, err error) {
	var preamble [preambleSize]byte
	if _, err := io.ReadFull(c.in, preamble[:]); err != nil {
		return false, err
	}
	start, version, auth := string(preamble[:len(magic)]), preamble[4], preamble[6]
	switch {
	case slices.Contains([]string{"GET ", "HEAD", "POST", "PUT ", "DELE", "OPTI"}, start):
		const body = "This is sluice's Hadoop IPC port, not a web server. Use it as hdfs://HOST:PORT with `sluice dfs` or an HDFS client.\n"
		return false, &refusedError{errors.New("an HTTP request"), fmt.Appendf(nil,
			"HTTP/1.1 400 Bad Request\r\nContent-Type: text/plain\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s", len(body), body)}
	case start != magic:
		return false, malformed("the connection does not start with %q", magic)
	case version != ipcVersion:
		e := Errorf(VersionMismatch, "the client speaks IPC version %d; this server needs %d, from Hadoop 2.2 on", version, ipcVersion)
		return false, &refusedError{e, failureFrame(unknownCallID, hadooppb.ReplyHeader_WRONG_VERSION, e)}
	case auth != withoutSASL && auth != withSASL:
		return false, malformed("unknown authentication protocol %d", auth)
	}
	return auth == withSASL, nil
}

func (c *serverConn) readHandshakeFrame() (request, error) {
	frame, err := c.in.next(maxHandshakeFrame)
	if err != nil {
		return request{}, err
	}
	return parseRequest(frame)
}

// refuse addresses err to the first frame that awaits an answer, because some
// clients discard the text of a reply to any other.
func (c *serverConn) refuse(err error) error {
	_ = c.conn.SetReadDeadline(time.Now().Add(lingerTime))
	r, readErr := c.readHandshakeFrame()
	if readErr == nil && r.id == contextCallID {
		r, readErr = c.readHandshakeFrame()
	}
	if readErr != nil {
		r.id = unknownCallID
	}
	return unauthorized(r.id, err, AccessDenied)
}

func (c *serverConn) verifyClaim(user string) error {
	switch {
	case c.server.options.VerifyClaim == nil:
		return errors.New("this port needs a token")
	case user == "":
		return errors.New("the client has no token and names no user")
	case len(user) > maxUserName || !utf8.ValidString(user) || strings.ContainsFunc(user, unicode.IsControl):
		return fmt.Errorf("a user name must be at most %d bytes of UTF-8 without control characters", maxUserName)
	}
	return c.server.options.VerifyClaim(c.conn, user)
}

// negotiate runs SASL. Java starts it whenever its user holds any token, even
// one for another service, so going on without a token is offered too.
func (c *serverConn) negotiate() error {
	var step hadooppb.Sasl
	if err := c.expect(saslCallID, &step); err != nil {
		return err
	}
	if step.GetStep() != hadooppb.Sasl_NEGOTIATE {
		return malformed("SASL starts with %v", step.GetStep())
	}
	if c.server.options.LookupToken == nil {
		return c.sendSASL(&hadooppb.Sasl{Step: hadooppb.Sasl_SUCCESS.Enum()})
	}
	nonce := rand.Text()
	err := c.sendSASL(&hadooppb.Sasl{Step: hadooppb.Sasl_NEGOTIATE.Enum(), Methods: []*hadooppb.Sasl_Method{
		{Name: new(methodToken), Mechanism: new(mechanismDigest), Protocol: new(""), Server: new(digestRealm), Challenge: digestChallenge(nonce)},
		{Name: new(methodSimple), Mechanism: new("")},
	}})
	if err != nil {
		return err
	}
	if err := c.expect(saslCallID, &step); err != nil {
		return err
	}
	if step.GetStep() != hadooppb.Sasl_INITIATE || len(step.Methods) != 1 {
		return malformed("SASL goes on with %v and %d methods", step.GetStep(), len(step.Methods))
	}
	switch name := step.Methods[0].GetName(); name {
	case methodSimple:
		return nil // the client expects no answer
	case methodToken:
		proof, err := c.verifyToken(step.Payload, nonce)
		if err != nil {
			return unauthorized(saslCallID, err, InvalidToken)
		}
		return c.sendSASL(&hadooppb.Sasl{Step: hadooppb.Sasl_SUCCESS.Enum(), Payload: []byte(proof)})
	default:
		return unauthorized(saslCallID, fmt.Errorf("authentication by %.40q is not offered; use a token", name), AccessDenied)
	}
}

// verifyToken checks the client's proof and returns the server's.
func (c *serverConn) verifyToken(response []byte, nonce string) (string, error) {
	d, proof, err := parseResponse(response, nonce)
	if err != nil {
		return "", err
	}
	identifier, err := base64.StdEncoding.DecodeString(d.username)
	if err != nil || len(identifier) == 0 {
		return "", errors.New("the token's identifier is empty or not base64")
	}
	user, secret, err := c.server.options.LookupToken(identifier)
	if err != nil {
		return "", err
	}
	password := digestPassword(secret)
	if !sameProof(proof, d.clientProof(password)) {
		return "", errors.New("the token is damaged or from another cluster; ask for a new one")
	}
	c.call.User, c.call.TokenID, c.tokenChecked = user, identifier, time.Now()
	return d.serverProof(password), nil
}

// recheckToken refuses a call if the connection has outlived its token. The
// calls that came before are answered first.
func (c *serverConn) recheckToken(callID int32) error {
	if c.call.TokenID == nil || time.Since(c.tokenChecked) < c.server.tokenPeriod {
		return nil
	}
	c.tokenChecked = time.Now()
	if _, _, err := c.server.options.LookupToken(c.call.TokenID); err != nil {
		c.handlers.Wait()
		return unauthorized(callID, err, InvalidToken)
	}
	return nil
}

// expect reads the next frame of the handshake into m.
func (c *serverConn) expect(id int32, m proto.Message) error {
	r, err := c.readHandshakeFrame()
	if err != nil {
		return err
	}
	if r.id != id {
		return malformed("the handshake needs call ID %d next, not %d", id, r.id)
	}
	return decodePart(r.body, m)
}

func (c *serverConn) sendSASL(step *hadooppb.Sasl) error {
	frame, err := endFrame(appendSuccessHeader(beginFrame(nil), saslCallID), step)
	if err != nil {
		return err
	}
	c.out.add(frame)
	return c.out.flush()
}
