package server

import (
	"context"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/golang/glog"
)

const bridgeRetry = 2 * time.Second

// bridge keeps a listener on an address that comes, goes and moves. On macOS, the host has its
// address on the VMs' network only while one of them runs.
type bridge struct {
	moved chan struct{}

	mu       sync.Mutex
	address  string
	listener net.Listener
	served   bool
	err      error
}

func newBridge() *bridge { return &bridge{moved: make(chan struct{}, 1)} }

// moveTo takes a nil listener if the address is away.
func (b *bridge) moveTo(address string, listener net.Listener) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.listener != nil {
		_ = b.listener.Close()
	}
	b.address, b.listener, b.served, b.err = address, listener, false, nil
	select {
	case b.moved <- struct{}{}:
	default:
	}
}

func (b *bridge) run(ctx context.Context, serve func(net.Listener) error) error {
	defer b.moveTo("", nil)
	retry := time.NewTicker(bridgeRetry)
	defer retry.Stop()
	for {
		if listener := b.unservedListener(); listener != nil {
			glog.Infof("Listening at %s", listener.Addr())
			go func() { b.lost(listener, serve(listener)) }()
		}
		select {
		case <-b.moved:
		case <-retry.C:
		case <-ctx.Done():
			return nil
		}
	}
}

// unservedListener binds the address if need be, and returns each listener once.
func (b *bridge) unservedListener() net.Listener {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.address == "" || b.served {
		return nil
	}
	if b.listener == nil {
		listener, err := net.Listen("tcp", b.address)
		if err != nil && b.err == nil {
			glog.Warningf("Waiting for this host to have the address %s: %v", b.address, err)
		}
		b.listener, b.err = listener, err
	}
	b.served = b.listener != nil
	return b.listener
}

func (b *bridge) lost(listener net.Listener, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.listener == listener {
		b.listener, b.served, b.err = nil, false, err
	}
}

func (b *bridge) currentAddress() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.address
}

func (b *bridge) problems() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.err == nil {
		return nil
	}
	return []string{fmt.Sprintf("the autoscaler cannot reach the provider until this host has the address %s: %v", b.address, b.err)}
}
