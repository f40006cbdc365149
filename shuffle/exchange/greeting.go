package exchange

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"slices"
)

// In the greeting each side proves the epoch's secret without showing it:
//
//	client: opHello | version (1) | client's nonce | length (1) | client's node | epoch
//	server: replyOK | server's nonce
//	client: opProof | client's proof
//	server: replyOK | server's proof
//
// The first message starts alike in every version.
const (
	opHello kind = 'S'
	opProof kind = 'P'

	version     = 3
	nonceSize   = 16
	fixedHello  = 1 + nonceSize + 1
	maxGreeting = 1024
)

func newNonce() []byte {
	nonce := make([]byte, nonceSize)
	_, _ = rand.Read(nonce) // it never fails
	return nonce
}

func proof(secret []byte, role string, hello, nonce []byte) []byte {
	mac := hmac.New(sha256.New, secret)
	mac.Write([]byte(role))
	mac.Write(nonce)
	mac.Write(hello)
	return mac.Sum(nil)
}

// converse sends a message of the greeting, unless it is nil, and reads the next.
func converse(conn net.Conn, say message, expect kind) ([]byte, error) {
	if say != nil {
		if _, err := conn.Write(say.sealed()); err != nil {
			return nil, err
		}
	}
	k, length, err := readHeader(conn)
	if err != nil {
		return nil, err
	} else if length > maxGreeting {
		return nil, errMalformed
	}
	content := make([]byte, length)
	switch _, err := io.ReadFull(conn, content); {
	case err != nil:
		return nil, err
	case k == replyFailed && expect == replyOK:
		return nil, &replyError{k, string(content)}
	case k != expect:
		return nil, errMalformed
	}
	return content, nil
}

// greet is the client's side.
func (c Credentials) greet(conn net.Conn) error {
	node := c.node[:min(len(c.node), math.MaxUint8)]
	hello := slices.Concat([]byte{version}, newNonce(), []byte{byte(len(node))}, []byte(node+c.Epoch))
	nonce, err := converse(conn, append(newMessage(opHello), hello...), replyOK)
	if err != nil {
		return err
	}
	answer, err := converse(conn, append(newMessage(opProof), proof(c.Secret, "client", hello, nonce)...), replyOK)
	if err == nil && !hmac.Equal(answer, proof(c.Secret, "server", hello, nonce)) {
		return errors.New("the server does not know the job's secret")
	}
	return err
}

// greet is the server's side. refusal is the gate's, if it had one.
func (s *Server) greet(conn net.Conn, refusal error) (e *epoch, node string, err error) {
	hello, err := converse(conn, nil, opHello)
	switch {
	case err != nil:
		return nil, "", err
	case refusal != nil:
		return nil, "", refusal
	case len(hello) < fixedHello || hello[0] != version:
		return nil, "", fmt.Errorf("this node speaks version %d of the shuffle's protocol; build the job with the cluster's release of sluice", version)
	}
	names, split := hello[fixedHello:], int(hello[fixedHello-1])
	if split > len(names) {
		return nil, "", errMalformed
	}
	nonce := newNonce()
	answer, err := converse(conn, append(newMessage(replyOK), nonce...), opProof)
	if err != nil {
		return nil, "", err
	}
	e = s.epoch(string(names[split:]))
	if e == nil || !hmac.Equal(answer, proof(e.secret, "client", hello, nonce)) {
		return nil, "", errUnknownEpoch
	}
	if err := e.charge(connectionCost); err != nil {
		return nil, "", err
	}
	// If this cannot be sent, the next read fails too.
	_, _ = conn.Write(append(newMessage(replyOK), proof(e.secret, "server", hello, nonce)...).sealed())
	return e, string(names[:split]), nil
}
