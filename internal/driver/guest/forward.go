package guest

import (
	"context"
	"fmt"
	"io"
	"net"
	"time"

	"golang.org/x/crypto/ssh"
)

const forwardRetry = 2 * time.Second

// Forward leads connections to a port on a guest's loopback to an address of the host, until ctx ends. It sets that
// up again whenever it is lost, and reports why it cannot, or nil once it has.
func (p *Pool) Forward(ctx context.Context, vm, port, target string, report func(error)) {
	for ctx.Err() == nil {
		listener, err := p.listen(ctx, vm, port)
		if ctx.Err() == nil {
			report(err)
		}
		if err == nil {
			relayAll(ctx, listener, func() (net.Conn, error) { return net.Dial("tcp", target) })
			continue
		}
		select {
		case <-time.After(forwardRetry):
		case <-ctx.Done():
		}
	}
}

func (p *Pool) listen(ctx context.Context, vm, port string) (net.Listener, error) {
	client, err := p.connect(ctx, vm)
	if err != nil {
		return nil, err
	}
	return p.listenOn(ctx, vm, client, port)
}

func (p *Pool) listenOn(ctx context.Context, vm string, client *ssh.Client, port string) (net.Listener, error) {
	address := net.JoinHostPort("127.0.0.1", port)
	if listener, err := client.Listen("tcp", address); err == nil {
		return listener, nil
	}
	ctx, cancel := context.WithTimeout(ctx, p.timeouts.Answer())
	defer cancel()
	if _, err := p.runOn(ctx, client, Script{Name: "free-port", Body: Source(scripts, "scripts/free-port.sh"), Args: []string{port}}); err != nil {
		return nil, p.explain(err, vm, "free-port")
	}
	listener, err := client.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; the guest's sshd must allow TCP forwarding", err)
	}
	return listener, nil
}

// relayAll returns when ctx or the SSH connection has ended.
func relayAll(ctx context.Context, listener net.Listener, dial func() (net.Conn, error)) {
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	for {
		guest, err := listener.Accept()
		if err != nil {
			return
		}
		go relay(guest, dial)
	}
}

func relay(guest net.Conn, dial func() (net.Conn, error)) {
	defer guest.Close()
	host, err := dial()
	if err != nil {
		return
	}
	go func() {
		defer host.Close()
		_, _ = io.Copy(host, guest) // Either end learns of a failure from the close.
	}()
	_, _ = io.Copy(guest, host)
}

// Dial connects to a port on a guest's loopback.
func (p *Pool) Dial(ctx context.Context, vm, port string) (net.Conn, error) {
	client, err := p.connect(ctx, vm)
	if err != nil {
		return nil, err
	}
	return client.DialContext(ctx, "tcp", net.JoinHostPort("127.0.0.1", port))
}
