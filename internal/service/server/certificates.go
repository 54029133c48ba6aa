package server

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/golang/glog"

	"multipass-autoscaler/internal/base/pki"
)

// renewalCheck is short because timers stand still while a host sleeps, and certificates do not.
const renewalCheck = time.Minute

// certificates keeps the clients' certificates current.
type certificates struct {
	authority *pki.Authority

	mu         sync.Mutex
	autoscaler pki.Credentials
	renewed    chan struct{}
	err        error
}

func newCertificates(authority *pki.Authority) (*certificates, error) {
	c := &certificates{authority: authority, renewed: make(chan struct{})}
	return c, c.renew()
}

// AutoscalerCredentials also returns a channel that closes when there are newer ones. The autoscaler
// reads them only at start, so it must be restarted then.
func (s *Server) AutoscalerCredentials() (credentials pki.Credentials, renewed <-chan struct{}) {
	return s.certificates.current()
}

func (c *certificates) current() (pki.Credentials, <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.autoscaler, c.renewed
}

func (c *certificates) keepRenewed(ctx context.Context) error {
	for {
		select {
		case <-time.After(renewalCheck):
			if err := c.renew(); err != nil {
				glog.Errorf("Could not renew a certificate, and will try again: %v", err)
			}
		case <-ctx.Done():
			return nil
		}
	}
}

func (c *certificates) renew() error {
	_, adminErr := c.authority.Credentials(pki.Admin)
	autoscaler, err := c.authority.Credentials(pki.Autoscaler)
	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil && !bytes.Equal(autoscaler.Cert, c.autoscaler.Cert) {
		c.autoscaler = autoscaler
		close(c.renewed)
		c.renewed = make(chan struct{})
	}
	c.err = errors.Join(adminErr, err)
	return c.err
}

func (c *certificates) problems() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err == nil {
		return nil
	}
	return []string{c.err.Error()}
}
