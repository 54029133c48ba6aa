package guest

import (
	"context"
	"net"

	"github.com/golang/glog"
	"golang.org/x/crypto/ssh"
)

// offer is a service of the host that every guest has on its own loopback.
type offer struct {
	port string
	dial func() (net.Conn, error)
}

// Offer leads a port of each guest to dial, for as long as the connection to that guest lasts. Call it before
// any other method, and in one process only: it takes the port from any other SSH session.
func (p *Pool) Offer(port string, dial func() (net.Conn, error)) { p.offer = &offer{port, dial} }

// makeOffer does not fail the connection, because a guest can do without.
func (p *Pool) makeOffer(ctx context.Context, vm string, client *ssh.Client) {
	if p.offer == nil {
		return
	}
	listener, err := p.listenOn(ctx, vm, client, p.offer.port)
	if err != nil {
		glog.Warningf("%s cannot pull images through the host: %v", vm, err)
		return
	}
	go relayAll(context.WithoutCancel(ctx), listener, p.offer.dial)
}
