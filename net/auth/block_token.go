package auth

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/sluice/sluice/net/hadoop"
)

// BlockTokenLifetime is how long a block token lasts. Clients ask the NameNode
// for another when a DataNode refuses theirs.
const BlockTokenLifetime = time.Hour

// A block token's password is the HMAC of its identifier, which is, big-endian:
//
//	version (1) | access (1) | expiry in Unix milliseconds (8) | block (8) | limit (8) | user
//
// Version 1 has no limit. Tokens that need none keep to it, so that nodes of
// different releases can copy blocks to each other.
const (
	unlimitedVersion, unlimitedHeader = 1, 18
	limitedVersion, limitedHeader     = 2, 26
)

// NoLimit lets a token's holder read a block however long it grows.
const NoLimit = math.MaxInt64

// Access is a set of things that may be done to a block.
type Access uint8

// The kinds of access. Neither implies the other.
const (
	Read Access = 1 << iota
	Write
)

func (a Access) String() string {
	return [...]string{"nothing", "reading", "writing", "reading and writing"}[a&(Read|Write)]
}

// A BlockKey makes and checks block tokens. An empty one accepts none.
type BlockKey []byte

// String keeps the key out of anything that prints it.
func (BlockKey) String() string { return "(block key)" }

// Issue returns a token that gives a user access to one block.
func (k BlockKey) Issue(user string, block uint64, access Access, now time.Time) hadoop.Token {
	return k.issue(user, block, access, NoLimit, now)
}

// IssueRead returns a token that lets a user read the first limit bytes of a block.
func (k BlockKey) IssueRead(user string, block uint64, limit int64, now time.Time) hadoop.Token {
	return k.issue(user, block, Read, limit, now)
}

func (k BlockKey) issue(user string, block uint64, access Access, limit int64, now time.Time) hadoop.Token {
	b := append(make([]byte, 0, limitedHeader+len(user)+sha256.Size), unlimitedVersion, byte(access))
	b = binary.BigEndian.AppendUint64(b, uint64(now.Add(BlockTokenLifetime).UnixMilli()))
	b = binary.BigEndian.AppendUint64(b, block)
	if limit != NoLimit {
		b[0] = limitedVersion
		b = binary.BigEndian.AppendUint64(b, uint64(limit))
	}
	b = append(b, user...)
	size := len(b)
	return hadoop.Token{Identifier: b[:size:size], Password: sign(b[size:], k, b), Kind: hadoop.BlockTokenKind}
}

// Check returns nil if the token is genuine and gives all of need to the block.
func (k BlockKey) Check(t hadoop.Token, block uint64, need Access, now time.Time) error {
	g, err := k.decode(t.Identifier)
	switch {
	case err != nil:
		return err
	case !hmac.Equal(t.Password, sign(nil, k, t.Identifier)):
		return errors.New("the block token was altered, or is from another cluster; ask this cluster's NameNode for one")
	case g.block != block:
		return fmt.Errorf("the block token is for block %d, not %d", g.block, block)
	case g.access&need != need:
		return fmt.Errorf("the block token allows %v, not %v", g.access, need)
	}
	return g.checkTime(now)
}

// Lookup returns what an identifier claims and the password that would prove
// it. The claim is worth nothing until the client has shown that it knows the
// password.
func (k BlockKey) Lookup(identifier []byte, now time.Time) (user string, block uint64, password []byte, err error) {
	g, err := k.decode(identifier)
	if err == nil {
		err = g.checkTime(now)
	}
	if err != nil {
		return "", 0, nil, err
	}
	return string(g.user), g.block, sign(nil, k, identifier), nil
}

// UserOfBlockToken returns whom a token was issued to. It does not verify it.
func UserOfBlockToken(identifier []byte) string {
	g, _ := parseGrant(identifier)
	return string(g.user)
}

// LimitOfBlockToken returns how many of its block's bytes a token is for. It does
// not verify it.
func LimitOfBlockToken(identifier []byte) int64 {
	g, _ := parseGrant(identifier)
	return g.limit
}

// A grant is what a block token says.
type grant struct {
	access Access
	expiry time.Time
	block  uint64
	limit  int64
	user   []byte
}

func (k BlockKey) decode(identifier []byte) (grant, error) {
	if len(k) == 0 {
		return grant{}, errors.New("this node cannot check a block token until it has joined its NameNode")
	}
	return parseGrant(identifier)
}

func parseGrant(identifier []byte) (grant, error) {
	header, limit := unlimitedHeader, int64(NoLimit)
	switch {
	case len(identifier) == 0:
		return grant{}, errors.New("the request has no block token; the NameNode gives one with each block's locations")
	case identifier[0] == limitedVersion && len(identifier) >= limitedHeader:
		header, limit = limitedHeader, int64(binary.BigEndian.Uint64(identifier[unlimitedHeader:]))
	case identifier[0] != unlimitedVersion || len(identifier) < unlimitedHeader:
		return grant{}, errors.New("the block token is malformed; ask this cluster's NameNode for one")
	}
	return grant{
		access: Access(identifier[1]),
		expiry: time.UnixMilli(int64(binary.BigEndian.Uint64(identifier[2:]))),
		block:  binary.BigEndian.Uint64(identifier[10:]),
		limit:  limit,
		user:   identifier[header:],
	}, nil
}

func (g grant) checkTime(now time.Time) error {
	if now.Before(g.expiry) {
		return nil
	}
	return fmt.Errorf("the block token expired at %s; ask the NameNode for another, and if that fails too, compare the hosts' clocks", g.expiry.UTC().Format(time.RFC3339))
}
