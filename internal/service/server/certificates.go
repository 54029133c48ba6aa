package server

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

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
}

func newCertificates(authority *pki.Authority) (*certificates, error) {
	c := &certificates{authority: authority, renewed: make(chan struct{})}
	return c, c.renew()
}

// AutoscalerCredentials also returns a channel that closes when there are newer ones. The autoscaler
// reads them only at start, so it must be restarted then.
func (s *Server) AutoscalerCredentials() (credentials pki.Credentials, renewed <-chan struct{}) {
	c := s.certificates
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.autoscaler, c.renewed
}

func (s *Server) keepRenewed(ctx context.Context) error {
	wait.UntilWithContext(ctx, func(context.Context) {
		s.SetProblem("certificates", "a certificate cannot be renewed", s.certificates.renew())
	}, renewalCheck)
	return nil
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
	return errors.Join(adminErr, err)
}
