package pki

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"os"
	"time"

	certutil "k8s.io/client-go/util/cert"

	"multipass-autoscaler/internal/base/statedir"
)

// Identity is the common name in a client's certificate.
type Identity string

// The clients of the provider.
const (
	// Autoscaler leaves the host, so it may call the cloud provider service only.
	Autoscaler Identity = "autoscaler"
	Admin      Identity = "admin"
)

func (id Identity) certFile() string { return "pki/" + string(id) + ".crt" }
func (id Identity) keyFile() string  { return "pki/" + string(id) + ".key" }

// Credentials is what a client needs to connect, in PEM.
type Credentials struct {
	CA, Cert, Key []byte
}

// Paths locates a client's credentials.
type Paths struct {
	CA, Cert, Key string
}

// Paths says where Credentials keeps a client's files.
func (a *Authority) Paths(id Identity) Paths {
	return Paths{CA: a.path(rootFile), Cert: a.path(id.certFile()), Key: a.path(id.keyFile())}
}

// Credentials returns the same bytes each time, until the certificate is due for renewal. It issues
// one that is due, missing or damaged. A renewal keeps the key, so the two files match at every moment.
func (a *Authority) Credentials(id Identity) (Credentials, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	paths := a.Paths(id)
	c := Credentials{CA: a.certPEM}
	c.Cert, _ = os.ReadFile(paths.Cert)
	c.Key, _ = os.ReadFile(paths.Key)
	if pair, err := tls.X509KeyPair(c.Cert, c.Key); err == nil && a.isCurrent(pair.Leaf, id) {
		return c, nil
	}
	if err := a.issue(id, &c); err != nil {
		return Credentials{}, fmt.Errorf("issuing the %s certificate: %w", id, err)
	}
	return c, nil
}

func (a *Authority) isCurrent(cert *x509.Certificate, id Identity) bool {
	return cert.Subject.CommonName == string(id) && !Due(cert.NotAfter) && cert.CheckSignatureFrom(a.signer.Leaf) == nil
}

// Due reports whether a certificate that ends at this time should have been replaced.
func Due(notAfter time.Time) bool { return time.Until(notAfter) < renewalMargin }

func (a *Authority) issue(id Identity, c *Credentials) error {
	paths := a.Paths(id)
	key, err := parseKey(c.Key)
	if err != nil {
		key, c.Key, err = newKey()
		if err != nil {
			return err
		}
		if err := statedir.WriteFile(paths.Key, c.Key); err != nil {
			return err
		}
	}
	der, err := sign(&x509.Certificate{
		Subject:     pkix.Name{CommonName: string(id)},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}, leafLife, key, a.signer)
	if err != nil {
		return err
	}
	c.Cert = encodeCertificate(der)
	return statedir.WriteFile(paths.Cert, c.Cert)
}

// ClientTLS reads a client's files.
func ClientTLS(paths Paths) (*tls.Config, error) {
	pair, err := tls.LoadX509KeyPair(paths.Cert, paths.Key)
	if err != nil {
		return nil, fmt.Errorf("reading the client certificate: %w", err)
	}
	roots, err := certutil.NewPool(paths.CA)
	if err != nil {
		return nil, fmt.Errorf("reading the certificate authority: %w", err)
	}
	return &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: roots, Certificates: []tls.Certificate{pair}}, nil
}
