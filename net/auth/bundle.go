package auth

import (
	"crypto/ecdsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// The kinds of PEM block. The secret's kind carries the version of how keys are
// derived from it.
const (
	certificateBlock = "CERTIFICATE"
	keyBlock         = "EC PRIVATE KEY"
	secretBlock      = "SLUICE CLUSTER SECRET V1"

	maxBundleSize = 1 << 20
)

// A bundle is the content of a PEM file. A key belongs to the first certificate.
type bundle struct {
	certificates []*x509.Certificate
	key          *ecdsa.PrivateKey
	secret       []byte
}

func (b bundle) encode() (data []byte, err error) {
	add := func(kind string, content []byte) {
		data = append(data, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: content})...)
	}
	for _, certificate := range b.certificates {
		add(certificateBlock, certificate.Raw)
	}
	if b.key != nil {
		der, err := x509.MarshalECPrivateKey(b.key)
		if err != nil {
			return nil, err
		}
		add(keyBlock, der)
	}
	if b.secret != nil {
		add(secretBlock, b.secret)
	}
	return data, nil
}

func decodeBundle(data []byte) (b bundle, err error) {
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		switch block.Type {
		case certificateBlock:
			var certificate *x509.Certificate
			certificate, err = x509.ParseCertificate(block.Bytes)
			b.certificates = append(b.certificates, certificate)
		case keyBlock:
			b.key, err = x509.ParseECPrivateKey(block.Bytes)
		case secretBlock:
			b.secret = block.Bytes
		default:
			err = fmt.Errorf("this version of sluice does not know the PEM block %q", block.Type)
		}
		if err != nil {
			return bundle{}, err
		}
	}
	switch {
	case len(b.certificates) == 0:
		return bundle{}, errors.New("it holds no certificate in PEM form")
	case b.key != nil && !b.key.PublicKey.Equal(b.certificates[0].PublicKey):
		return bundle{}, errors.New("its key does not belong to its certificate")
	}
	return b, nil
}

// readBundle refuses a key that other users can read or replace.
func readBundle(path string) (bundle, error) {
	file, err := os.Open(path)
	if err != nil {
		return bundle{}, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return bundle{}, err
	}
	data, err := io.ReadAll(io.LimitReader(file, maxBundleSize))
	if err != nil {
		return bundle{}, err
	}
	b, err := decodeBundle(data)
	if err != nil {
		return bundle{}, fmt.Errorf("read %s: %w", path, err)
	}
	if b.key != nil && info.Mode().Perm()&0o077 != 0 {
		return bundle{}, fmt.Errorf("%s holds a key, but is open to other users (mode %o); run chmod 600 on it", path, info.Mode().Perm())
	}
	return b, nil
}

func (b bundle) save(path string) error {
	data, err := b.encode()
	if err != nil {
		return err
	}
	return WritePrivate(path, data)
}

// WritePrivate replaces a file, atomically and durably, by one that only its
// owner can read.
func WritePrivate(path string, data []byte) error { return writePrivate(path, data, os.Rename) }

func writePrivate(path string, data []byte, publish func(temporary, path string) error) error {
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }()
	file, err := os.CreateTemp(dir.Name(), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = publish(file.Name(), path)
	}
	_ = os.Remove(file.Name()) // gone already if it was renamed
	if err != nil {
		return err
	}
	return dir.Sync()
}
