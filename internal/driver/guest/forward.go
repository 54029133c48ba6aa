package guest

import (
	"context"
	"fmt"
	"io"
	"net"
	"time"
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
			relayAll(ctx, listener, target)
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
	address := net.JoinHostPort("127.0.0.1", port)
	if listener, err := client.Listen("tcp", address); err == nil {
		return listener, nil
	}
	if _, err := p.Run(ctx, vm, Script{Name: "free-port", Body: Source(scripts, "scripts/free-port.sh"), Args: []string{port}}); err != nil {
		return nil, err
	}
	listener, err := client.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; the guest's sshd must allow TCP forwarding", err)
	}
	return listener, nil
}

// relayAll returns when ctx or the SSH connection has ended.
func relayAll(ctx context.Context, listener net.Listener, target string) {
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	for {
		guest, err := listener.Accept()
		if err != nil {
			return
		}
		go relay(guest, target)
	}
}

func relay(guest net.Conn, target string) {
	defer guest.Close()
	host, err := net.Dial("tcp", target)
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
