// Package pki issues the certificates with which the provider and its clients know each other.
package pki

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/golang/glog"

	"multipass-autoscaler/internal/base/statedir"
)

// The files of the authority, in slash-separated paths from the state directory.
const (
	// Key and certificate share signerFile, so that no crash can leave one without the other.
	signerFile = "pki/ca-key.pem"
	rootFile   = "pki/ca.crt"
)

// Files names all that an Authority writes, in slash-separated paths from the state directory.
func Files() []string {
	return []string{signerFile, rootFile, Autoscaler.certFile(), Autoscaler.keyFile(), Admin.certFile(), Admin.keyFile()}
}

const (
	year          = 365 * 24 * time.Hour
	authorityLife = 20 * year
	leafLife      = year
	// renewalMargin is long, because the autoscaler takes up a new certificate only when it restarts.
	renewalMargin = leafLife / 2
)

// Authority is a cluster's certificate authority.
type Authority struct {
	stateDir string
	signer   tls.Certificate
	certPEM  []byte
	mu       sync.Mutex // Guards the clients' files.
}

// Open reads the authority of a state directory. It makes one if there is none, or if the old one
// would end before a new certificate does.
func Open(stateDir string) (*Authority, error) {
	a := &Authority{stateDir: stateDir}
	path := a.path(signerFile)
	err := a.load(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = a.create(path)
	} else if err == nil && time.Until(a.signer.Leaf.NotAfter) < leafLife {
		glog.Warning("Replacing the certificate authority, which is near its end. The autoscaler needs its new certificates.")
		err = a.create(path)
	}
	if err != nil {
		return nil, err
	}
	if published, _ := os.ReadFile(a.path(rootFile)); !bytes.Equal(published, a.certPEM) {
		return a, statedir.WriteFile(a.path(rootFile), a.certPEM)
	}
	return a, nil
}

func (a *Authority) path(file string) string { return filepath.Join(a.stateDir, file) }

func (a *Authority) load(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return fmt.Errorf("reading the certificate authority: %w", err)
	}
	a.signer, err = tls.X509KeyPair(data, data)
	if err != nil {
		return fmt.Errorf("%s is damaged (%w); delete it to get new certificates, and give those to the autoscaler", path, err)
	}
	a.certPEM = encodeCertificate(a.signer.Leaf.Raw)
	return nil
}

func (a *Authority) create(path string) error {
	key, keyPEM, err := newKey()
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "multipass-autoscaler"},
		KeyUsage:              x509.KeyUsageCertSign,
		IsCA:                  true,
		BasicConstraintsValid: true,
		MaxPathLenZero:        true,
	}
	der, err := sign(template, authorityLife, key, tls.Certificate{Leaf: template, PrivateKey: key})
	if err != nil {
		return err
	}
	if err := statedir.WriteFile(path, append(encodeCertificate(der), keyPEM...)); err != nil {
		return fmt.Errorf("saving the certificate authority: %w", err)
	}
	return a.load(path)
}
