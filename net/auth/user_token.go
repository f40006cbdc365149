package auth

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/sluice/sluice/net/hadoop"
)

// A user token's identifier has the layout of Hadoop's delegation tokens, as
// Java parses it: this version; the owner, renewer and real user as texts; then
// the dates of issue and expiry, a serial number and the key's number as vints.
// Its password is the identifier's HMAC, so the NameNode stores no tokens.
const userTokenVersion = 0

// userKey returns the key of users' tokens, and a public number that tells it
// from other clusters'.
func (a *Authority) userKey() (key []byte, number int64) {
	return a.derive("user tokens"), int64(binary.BigEndian.Uint32(a.derive("user tokens' key number")) >> 1)
}

// IssueUserToken returns a token whose holder is that user until the lifetime
// ends. It cannot be revoked. For a Java client, set its Service.
func (a *Authority) IssueUserToken(user string, lifetime time.Duration) hadoop.Token {
	key, keyNumber := a.userKey()
	now := time.Now()
	identifier := []byte{userTokenVersion}
	for _, text := range []string{user, "", ""} {
		identifier = hadoop.AppendText(identifier, text)
	}
	for _, number := range []int64{now.UnixMilli(), now.Add(lifetime).UnixMilli(), int64(rand.Int32()), keyNumber} {
		identifier = hadoop.AppendVInt(identifier, number)
	}
	return hadoop.Token{Identifier: identifier, Password: sign(nil, key, identifier), Kind: hadoop.DelegationTokenKind}
}

// LookupUserToken returns the user whom an identifier names and the password
// that would prove it. The name is worth nothing until the client has shown
// that it knows the password.
func (a *Authority) LookupUserToken(identifier []byte) (user string, password []byte, err error) {
	d := hadoop.NewDecoder(identifier)
	version, owner, _, _ := d.Byte(), d.Text(), d.Text(), d.Text()
	_, expiry, _, keyNumber := d.VInt(), time.UnixMilli(d.VInt()), d.VInt(), d.VInt()
	key, ownNumber := a.userKey()
	switch {
	case d.Finish() != nil || version != userTokenVersion || len(owner) == 0:
		return "", nil, errors.New("the token is malformed; " + tokenAdvice)
	case keyNumber != ownNumber:
		return "", nil, errors.New("the token is from another cluster; " + tokenAdvice)
	case !time.Now().Before(expiry):
		return "", nil, fmt.Errorf("the token expired at %s; %s", expiry.UTC().Format(time.RFC3339), tokenAdvice)
	}
	return string(owner), sign(nil, key, identifier), nil
}
