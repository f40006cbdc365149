// Package auth decides who may talk to a cluster, without Kerberos.
//
// A cluster has one [Authority], which stays with its NameNodes. It gives each
// daemon and operator an [Identity] for mutual TLS, each user a token, and the
// DataNodes a [BlockKey], which cannot make users' tokens. A [Gate] guards the
// ports that HDFS's clients use, and a [Dialer] is its other end. Together they
// promise that nothing leaves a host in clear, and that no user name is taken
// on trust, except on networks that the operator has listed.
//
// All types are safe for concurrent use, and no error holds a secret.
package auth

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

const (
	authorityFile = "authority.pem"
	secretSize    = 32

	// clockSkew is how far another host's clock may lag and still accept a new
	// certificate.
	clockSkew = 24 * time.Hour
)

// never is RFC 5280's date for a certificate that does not expire.
var never = time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC)

// An Authority is a cluster's certificate authority and its secret.
type Authority struct {
	root   *x509.Certificate
	key    *ecdsa.PrivateKey
	secret []byte
}

// NewAuthority returns a new authority that lives only in memory.
func NewAuthority() (*Authority, error) {
	secret := make([]byte, secretSize)
	_, _ = rand.Read(secret) // never fails
	root, key, err := certify(&x509.Certificate{
		Subject:               pkix.Name{CommonName: "sluice cluster " + rand.Text()},
		KeyUsage:              x509.KeyUsageCertSign,
		BasicConstraintsValid: true,
		IsCA:                  true,
		MaxPathLenZero:        true,
	}, nil)
	if err != nil {
		return nil, err
	}
	return &Authority{root, key, secret}, nil
}

// CreateAuthority saves a new authority in dir, which it makes if need be. If
// dir has one already, the error is [fs.ErrExist].
func CreateAuthority(dir string) (*Authority, error) {
	a, err := NewAuthority()
	if err != nil {
		return nil, err
	}
	data, err := bundle{certificates: []*x509.Certificate{a.root}, key: a.key, secret: a.secret}.encode()
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	err = writePrivate(filepath.Join(dir, authorityFile), data, os.Link)
	if errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("%s holds a cluster's authority: %w", dir, fs.ErrExist)
	} else if err != nil {
		return nil, err
	}
	return a, nil
}

// LoadAuthority reads what [CreateAuthority] saved in dir.
func LoadAuthority(dir string) (*Authority, error) {
	path := filepath.Join(dir, authorityFile)
	b, err := readBundle(path)
	if err != nil {
		return nil, err
	}
	if len(b.certificates) != 1 || b.key == nil || len(b.secret) != secretSize {
		return nil, fmt.Errorf("%s is not a cluster's authority; restore it from a backup", path)
	}
	return &Authority{b.certificates[0], b.key, b.secret}, nil
}

// Issue returns a new identity. Names have 1 to 64 bytes.
func (a *Authority) Issue(role Role, name string) (*Identity, error) {
	if !role.known() || name == "" || len(name) > 64 {
		return nil, fmt.Errorf("cannot issue a certificate to the %s %q: it needs a known role, and a name of 1 to 64 bytes", role, name)
	}
	leaf, key, err := certify(&x509.Certificate{
		Subject:     pkix.Name{CommonName: name, OrganizationalUnit: []string{string(role)}},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}, a)
	if err != nil {
		return nil, err
	}
	return newIdentity(leaf, a.root, key), nil
}

// certify makes a key and its certificate, which signs itself if issuer is nil.
func certify(template *x509.Certificate, issuer *Authority) (*x509.Certificate, *ecdsa.PrivateKey, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	if issuer == nil {
		issuer = &Authority{root: template, key: key}
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-clockSkew), never
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.root, &key.PublicKey, issuer.key)
	if err != nil {
		return nil, nil, fmt.Errorf("make a certificate for %q: %w", template.Subject.CommonName, err)
	}
	certificate, err := x509.ParseCertificate(der)
	return certificate, key, err
}

// Roots returns what verifies this cluster's certificates.
func (a *Authority) Roots() *x509.CertPool { return poolOf(a.root) }

// SaveRoots writes the authority's certificate, which is no secret, for
// [LoadRoots].
func (a *Authority) SaveRoots(path string) error {
	return bundle{certificates: []*x509.Certificate{a.root}}.save(path)
}

// LoadRoots reads the certificates of a PEM file.
func LoadRoots(path string) (*x509.CertPool, error) {
	b, err := readBundle(path)
	if err != nil {
		return nil, err
	}
	return poolOf(b.certificates...), nil
}

func poolOf(certificates ...*x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, certificate := range certificates {
		pool.AddCert(certificate)
	}
	return pool
}

// BlockKey returns the key that the NameNode shares with its DataNodes.
func (a *Authority) BlockKey() BlockKey { return a.derive("block tokens") }

// derive returns a key for one purpose, which tells nothing about the others.
func (a *Authority) derive(purpose string) []byte { return sign(nil, a.secret, []byte(purpose)) }

// String keeps the keys out of anything that prints an Authority.
func (a *Authority) String() string { return a.root.Subject.CommonName }
