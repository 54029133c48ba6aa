package grpc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/golang/glog"
	"golang.org/x/time/rate"
	"google.golang.org/grpc/credentials"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/pki"
	pb "multipass-autoscaler/proto/externalgrpc"
)

// Activity records how callers fare. An autoscaler with a bad certificate keeps running and looks
// healthy, so this is often the only sign.
type Activity struct {
	logHandshake rate.Sometimes
	defaults     atomic.Pointer[pb.NodeGroupAutoscalingOptions]

	mu             sync.Mutex
	lastRefresh    time.Time
	refreshed      chan struct{}
	certificateEnd time.Time
	handshakes     FailedHandshakes
	ignoredOptions bool
	calls          Calls
	loops          int64
	decisions      decisions
}

// Calls is what the autoscaler's calls have shown of it.
type Calls struct {
	// Ended is set from its goodbye until its next loop.
	Ended bool
	// Added and Removed hold when it last changed each group.
	Added, Removed map[string]time.Time
	Flags          config.Flags
}

// FailedHandshakes counts the connections that TLS turned away.
type FailedHandshakes struct {
	Count     int
	LastTime  time.Time
	LastError string
}

func newActivity() *Activity {
	return &Activity{
		logHandshake: rate.Sometimes{First: 3, Interval: time.Minute}, refreshed: make(chan struct{}),
		calls: Calls{Added: map[string]time.Time{}, Removed: map[string]time.Time{}},
	}
}

// Calls returns a copy.
func (a *Activity) Calls() Calls {
	a.mu.Lock()
	defer a.mu.Unlock()
	return Calls{a.calls.Ended, maps.Clone(a.calls.Added), maps.Clone(a.calls.Removed), flagsIn(a.defaults.Load())}
}

func (a *Activity) note(change func(*Calls)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change(&a.calls)
}

// LastRefresh is zero until the autoscaler has called.
func (a *Activity) LastRefresh() time.Time {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.lastRefresh
}

// WaitForRefresh returns once the autoscaler has begun a loop after the given time.
func (a *Activity) WaitForRefresh(ctx context.Context, after time.Time) error {
	for {
		a.mu.Lock()
		last, refreshed := a.lastRefresh, a.refreshed
		a.mu.Unlock()
		if last.After(after) {
			return nil
		}
		select {
		case <-refreshed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// FailedHandshakes returns the failures since the provider started.
func (a *Activity) FailedHandshakes() FailedHandshakes {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.handshakes
}

func (a *Activity) noteRefresh(ctx context.Context) {
	cert := clientCertificate(ctx)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.lastRefresh, a.calls.Ended = time.Now(), false
	a.loops++
	if cert != nil {
		a.certificateEnd = cert.NotAfter
	}
	close(a.refreshed)
	a.refreshed = make(chan struct{})
}

func (a *Activity) noteFailedHandshake(caller net.Addr, err error) {
	message := fmt.Sprintf("from %s: %v", caller, err)
	a.logHandshake.Do(func() { glog.Warningf("TLS handshake failed %s", message) })
	a.mu.Lock()
	defer a.mu.Unlock()
	a.handshakes = FailedHandshakes{Count: a.handshakes.Count + 1, LastTime: time.Now(), LastError: message}
}

const ignoredOptions = "the groups' autoscaling settings are not in effect, as a cluster-autoscaler before 1.29 cannot take them; " +
	"upgrade it, or use its flags"

func (a *Activity) noteIgnoredOptions() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.ignoredOptions {
		glog.Warning(ignoredOptions)
	}
	a.ignoredOptions = true
}

func (a *Activity) problems() (problems []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.ignoredOptions {
		problems = append(problems, ignoredOptions)
	}
	if !a.certificateEnd.IsZero() && pki.Due(a.certificateEnd) {
		problems = append(problems, fmt.Sprintf("the autoscaler's certificate ends on %s and a new one is ready: restart the autoscaler, "+
			"or apply the output of `manifests` again if it runs in the cluster", a.certificateEnd.Format(time.DateOnly)))
	}
	return problems
}

// watchedCredentials reports failed handshakes, which gRPC otherwise keeps to its debug log.
type watchedCredentials struct {
	credentials.TransportCredentials
	activity *Activity
}

func (c watchedCredentials) ServerHandshake(raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	conn, info, err := c.TransportCredentials.ServerHandshake(raw)
	// A caller that hangs up without a word only wanted to see whether the port is open.
	if err != nil && !errors.Is(err, io.EOF) {
		c.activity.noteFailedHandshake(raw.RemoteAddr(), err)
	}
	return conn, info, err
}
