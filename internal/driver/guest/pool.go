// Package guest runs scripts in VMs, over one kept SSH connection to each.
package guest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/semaphore"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/provider"
)

const (
	// staleAfter is how long the address from last time gets to answer before the hypervisor is asked.
	staleAfter        = time.Second
	keepAliveInterval = 10 * time.Second
)

// The errors of Exec, and of all that needs a connection. They prove that nothing has run.
var (
	ErrNotRunning = errors.New("the VM is not running")
	ErrNoAnswer   = errors.New("the guest does not answer")
)

// Exec runs a program in a guest by way of its hypervisor, as the default user, and returns its output.
type Exec func(ctx context.Context, at config.Host, vm string, argv ...string) (string, error)

// Pool keeps the connections, and makes each again when it is needed after a loss. It implements provider.Guests.
type Pool struct {
	timeouts config.Timeouts
	keys     *keys
	logs     logs
	offer    *offer

	mu    sync.Mutex
	links map[string]*link
}

// link is the way to one guest.
type link struct {
	// dialing lets one caller at a time connect.
	dialing *semaphore.Weighted
	client  atomic.Pointer[ssh.Client]
	// lost is the last client whose connection has ended.
	lost atomic.Pointer[ssh.Client]
	// host is nil until Expect.
	host atomic.Pointer[config.Host]
}

// NewPool returns a Pool that keeps its keys, and the logs of failed scripts, in a state directory.
func NewPool(cfg *config.Config, stateDir string, exec Exec) *Pool {
	return &Pool{
		timeouts: cfg.Multipass.Timeouts,
		keys:     &keys{stateDir: stateDir, exec: exec},
		logs:     logs{filepath.Join(stateDir, logDir), cfg.Source.Secrets},
		links:    map[string]*link{},
	}
}

// Files matches what a Pool writes in the state directory.
func Files() []string { return []string{KeyFile, pinFile("*"), logDir + "/" + logPattern} }

func (p *Pool) link(vm string) *link {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.links[vm] == nil {
		p.links[vm] = &link{dialing: semaphore.NewWeighted(1)}
	}
	return p.links[vm]
}

// Expect implements provider.Guests. Without it, a guest is where it was last found, or else on this host.
func (p *Pool) Expect(vm string, at config.Host) { p.link(vm).host.Store(&at) }

// Address is empty before the first connection.
func (p *Pool) Address(vm string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	link := p.links[vm]
	if link == nil || link.client.Load() == nil {
		return ""
	}
	host, _, _ := net.SplitHostPort(link.client.Load().RemoteAddr().String())
	return host
}

// Connected implements provider.Guests.
func (p *Pool) Connected(vm string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	link := p.links[vm]
	return link != nil && link.client.Load() != link.lost.Load()
}

// HangUp implements provider.Guests.
func (p *Pool) HangUp(vm string) { p.link(vm).hangUp() }

// Forget hangs up, and drops the VM's host key.
func (p *Pool) Forget(vm string) error {
	p.HangUp(vm)
	p.mu.Lock()
	delete(p.links, vm)
	p.mu.Unlock()
	return p.keys.forget(vm)
}

// Close hangs up on all guests. Their scripts run on.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, link := range p.links {
		link.hangUp()
	}
}

func (l *link) hangUp() {
	if client := l.client.Load(); client != nil {
		client.Close()
	}
}

// connect returns a connection that has just answered. One that has not may be to a guest that has since
// booted again or moved, of which TCP would take minutes to learn.
func (p *Pool) connect(ctx context.Context, vm string) (*ssh.Client, error) {
	link := p.link(vm)
	if err := link.dialing.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer link.dialing.Release(1)
	if client := link.client.Load(); client != nil && answers(client, p.timeouts.Glance()) {
		return client, nil
	}
	client, err := p.dial(ctx, vm)
	if err != nil {
		return nil, err
	}
	lasting := context.WithoutCancel(ctx)
	offered := p.makeOffer(lasting, vm, client)
	link.client.Store(client)
	go func() {
		_ = client.Wait() // Whatever the cause, the next caller connects again.
		link.lost.Store(client)
	}()
	go p.keepAlive(lasting, vm, client, offered)
	return client, nil
}

// answers closes a connection that stays silent.
func answers(client *ssh.Client, within time.Duration) bool {
	defer time.AfterFunc(within, func() { client.Close() }).Stop()
	_, _, err := client.SendRequest("keepalive@openssh.com", true, nil)
	return err == nil
}

// dial tries the address from last time, which takes no command of the hypervisor.
func (p *Pool) dial(ctx context.Context, vm string) (*ssh.Client, error) {
	pinned, err := p.keys.pinned(vm)
	if err != nil {
		return nil, err
	}
	if pinned != nil {
		if client, err := p.logIn(ctx, *pinned, staleAfter); err == nil {
			return client, nil
		}
	}
	at := cmp.Or(p.link(vm).host.Load(), &cmp.Or(pinned, &pin{}).Host)
	current, err := p.keys.enrol(ctx, *at, vm, pinned)
	if err != nil {
		return nil, err
	}
	client, err := p.logIn(ctx, current, p.timeouts.Answer())
	if err != nil {
		err = fmt.Errorf("%w over SSH at %s: %w; if this lasts, run `multipass-autoscaler doctor`", ErrNoAnswer, current.Address, err)
		return nil, provider.Mark(err, provider.ErrLockedOut)
	}
	return client, nil
}

func (p *Pool) logIn(ctx context.Context, guest pin, patience time.Duration) (*ssh.Client, error) {
	settings, err := p.keys.clientConfig(guest)
	if err != nil {
		return nil, err
	}
	conn, err := (&net.Dialer{Timeout: patience}).DialContext(ctx, "tcp", guest.Address)
	if err != nil {
		return nil, err
	}
	handshake, cancel := context.WithTimeout(ctx, p.timeouts.Answer())
	defer cancel()
	defer context.AfterFunc(handshake, func() { conn.Close() })()
	transport, channels, requests, err := ssh.NewClientConn(conn, guest.Address, settings)
	if err != nil {
		return nil, err
	}
	return ssh.NewClient(transport, channels, requests), nil
}
