package hadoop

import (
	"crypto/md5"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strings"
)

// Hadoop proves that both ends know a token's password with DIGEST-MD5
// (RFC 2831). The user name and the password are the token's, in base64. It
// only authenticates: privacy comes from TLS underneath.

const (
	methodToken     = "TOKEN"
	methodSimple    = "SIMPLE"
	mechanismDigest = "DIGEST-MD5"
	digestRealm     = "default"
	firstUse        = "00000001" // the count of uses of a nonce
)

// A digest is the public part of one exchange.
type digest struct {
	username, realm, uri string
	nonce, clientNonce   string
}

func digestChallenge(nonce string) []byte {
	return fmt.Appendf(nil, `realm=%s,nonce=%s,qop="auth",charset=utf-8,algorithm=md5-sess`, quote(digestRealm), quote(nonce))
}

// answerChallenge starts a client's side of the exchange.
func answerChallenge(challenge, identifier []byte, uri string) (digest, error) {
	d, err := parseDirectives(challenge)
	if err != nil {
		return digest{}, err
	}
	if d["nonce"] == "" {
		return digest{}, malformed("a DIGEST-MD5 challenge has no nonce")
	}
	offered := d["qop"] == ""
	for qop := range strings.SplitSeq(d["qop"], ",") {
		offered = offered || strings.TrimSpace(qop) == "auth"
	}
	if !offered {
		return digest{}, Errorf(AccessDenied, "the server demands SASL protection %q; sluice needs hadoop.rpc.protection=authentication", d["qop"])
	}
	username := base64.StdEncoding.EncodeToString(identifier)
	return digest{username: username, realm: d["realm"], uri: uri, nonce: d["nonce"], clientNonce: rand.Text()}, nil
}

// response returns what the client sends.
func (d digest) response(password string) []byte {
	return fmt.Appendf(nil, "charset=utf-8,username=%s,realm=%s,nonce=%s,nc=%s,cnonce=%s,digest-uri=%s,response=%s,qop=auth",
		quote(d.username), quote(d.realm), quote(d.nonce), firstUse, quote(d.clientNonce), quote(d.uri), d.clientProof(password))
}

// parseResponse starts a server's side. The nonce is the one that the server
// sent, never the client's copy, so a replayed proof does not match.
func parseResponse(response []byte, nonce string) (_ digest, proof string, err error) {
	d, err := parseDirectives(response)
	return digest{username: d["username"], realm: d["realm"], uri: d["digest-uri"], nonce: nonce, clientNonce: d["cnonce"]}, d["response"], err
}

func (d digest) clientProof(password string) string { return d.proof("AUTHENTICATE", password) }
func (d digest) serverProof(password string) string { return "rspauth=" + d.proof("", password) }

func (d digest) proof(verb, password string) string {
	secret := md5.Sum([]byte(d.username + ":" + d.realm + ":" + password))
	session := hexMD5(string(secret[:]), d.nonce, d.clientNonce)
	return hexMD5(session, d.nonce, firstUse, d.clientNonce, "auth", hexMD5(verb, d.uri))
}

func hexMD5(parts ...string) string {
	sum := md5.Sum([]byte(strings.Join(parts, ":")))
	return hex.EncodeToString(sum[:])
}

func digestPassword(password []byte) string { return base64.StdEncoding.EncodeToString(password) }

func sameProof(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

func quote(s string) string {
	return `"` + strings.ReplaceAll(strings.ReplaceAll(s, `\`, `\\`), `"`, `\"`) + `"`
}

// parseDirectives reads a list like a=b,c="d,\"e". Its errors quote none of it.
func parseDirectives(b []byte) (map[string]string, error) {
	const separators = ", \t\r\n"
	directives := map[string]string{}
	for s := strings.TrimLeft(string(b), separators); s != ""; s = strings.TrimLeft(s, separators) {
		name, value, ok := strings.Cut(s, "=")
		if ok {
			value, s, ok = cutValue(strings.TrimSpace(value))
		}
		if !ok {
			return nil, malformed("a DIGEST-MD5 message is not a list of name=value")
		}
		directives[strings.ToLower(strings.TrimSpace(name))] = value
	}
	return directives, nil
}

func cutValue(s string) (value, rest string, ok bool) {
	if !strings.HasPrefix(s, `"`) {
		value, rest, _ = strings.Cut(s, ",")
		return strings.TrimSpace(value), rest, true
	}
	var unquoted []byte
	for i := 1; i < len(s); i++ {
		if s[i] == '"' {
			return string(unquoted), s[i+1:], true
		}
		if s[i] == '\\' && i+1 < len(s) {
			i++
		}
		unquoted = append(unquoted, s[i])
	}
	return "", "", false
}
