package guest

import (
	"context"
	"net"
	"time"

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

// makeOffer does not fail the connection, because a guest can do without for a while. It returns whether it is done.
func (p *Pool) makeOffer(ctx context.Context, vm string, client *ssh.Client) bool {
	if p.offer == nil {
		return true
	}
	listener, err := p.listenOn(ctx, vm, client, p.offer.port)
	if err != nil {
		return false
	}
	go relayAll(ctx, listener, p.offer.dial)
	return true
}

// keepAlive returns when the connection has ended. Until it has the offer, it tries that again.
func (p *Pool) keepAlive(ctx context.Context, vm string, client *ssh.Client, offered bool) {
	if !offered {
		glog.Warningf("%s cannot pull images through the host; its sshd must allow TCP forwarding, and port %s must be free", vm, p.offer.port)
	}
	for answers(client, p.timeouts.Answer()) {
		time.Sleep(keepAliveInterval)
		offered = offered || p.makeOffer(ctx, vm, client)
	}
}
