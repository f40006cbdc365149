package auth

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"hash"
	"sync"
)

// A signer is kept for reuse because keying an HMAC costs more than signing a
// token with it, and nearly every use is of the same key.
type signer struct {
	key []byte
	mac hash.Hash
}

var signers = sync.Pool{New: func() any { return new(signer) }}

// sign appends the HMAC-SHA256 of message to dst.
func sign(dst, key, message []byte) []byte {
	s := signers.Get().(*signer)
	defer signers.Put(s)
	if s.mac == nil || !hmac.Equal(s.key, key) {
		s.key, s.mac = bytes.Clone(key), hmac.New(sha256.New, key)
	}
	s.mac.Reset()
	s.mac.Write(message)
	return s.mac.Sum(dst)
}
