//go:build linux

package rig

import (
	"context"
	"errors"
	"net"
	"sync/atomic"

	"golang.org/x/time/rate"
)

// burst is the most that is sent at a time over a link with a limit.
const burst = 64 << 10

// link is the one way from the mirrors to both the guests and the host.
type link struct {
	net.Listener
	limiter atomic.Pointer[rate.Limiter]
	cut     atomic.Bool
}

// LimitLink holds all downloads together to a rate, until lift is called.
func (r *Rig) LimitLink(bitsPerSecond int) (lift func()) {
	r.link.limiter.Store(rate.NewLimiter(rate.Limit(bitsPerSecond/8), 4*burst))
	return func() { r.link.limiter.Store(nil) }
}

// CutLink ends every connection to the mirrors before it gets an answer, until mend is called.
func (r *Rig) CutLink() (mend func()) {
	r.link.cut.Store(true)
	return func() { r.link.cut.Store(false) }
}

func (l *link) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return linkConn{conn, l}, err
}

type linkConn struct {
	net.Conn
	link *link
}

func (c linkConn) Write(p []byte) (sent int, err error) {
	for sent < len(p) && err == nil {
		if c.link.cut.Load() {
			return sent, errors.Join(net.ErrClosed, c.Close())
		}
		n := min(len(p)-sent, burst)
		if limiter := c.link.limiter.Load(); limiter != nil {
			_ = limiter.WaitN(context.Background(), n) // It fails only for more than its burst.
		}
		n, err = c.Conn.Write(p[sent : sent+n])
		sent += n
	}
	return sent, err
}
