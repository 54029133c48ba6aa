package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/golang/glog"

	"multipass-autoscaler/provider/lifecycle"
)

const (
	listInterval = 10 * time.Second
	// Listings come sooner while Multipass fails, and soonest while a clone waits for a start to get through.
	retryListInterval   = 2 * time.Second
	hurriedListInterval = 25 * time.Millisecond

	// A VM is lost once it has been missing from this many good listings, and for this long.
	lostAfterListings = 3
	lostAfter         = 15 * time.Second
)

// listing is what a host's Multipass last said.
type listing struct {
	backend Backend
	// powers is from the last good listing, and err from the last attempt.
	powers       map[string]lifecycle.Power
	err          error
	failingSince time.Duration
	// attempts counts the listings that have been started.
	attempts int
	hurried  bool
	again    chan struct{}
}

func (l *listing) answers() bool { return l.powers != nil && l.err == nil }

func (l *listing) failingFor(now time.Duration) time.Duration {
	if l.err == nil {
		return 0
	}
	return now - l.failingSince
}

// renew asks for a listing at once.
func (l *listing) renew() {
	select {
	case l.again <- struct{}{}:
	default:
	}
}

// sighting is what is known of one VM's power.
type sighting struct {
	power lifecycle.Power
	since time.Duration
	done  lifecycle.Done
	// toldAt is the count of listings when a step last set the power. Those may be older than the step's word.
	toldAt int
	// misses counts the listings in a row that have lacked a VM which should exist.
	misses int
}

// tell takes a step's word over that of any listing that is already under way.
func (s *sighting) tell(power lifecycle.Power, l *listing, now time.Duration) {
	*s = sighting{power: power, since: now, toldAt: l.attempts}
	if power == lifecycle.PowerUnchecked {
		l.renew()
	}
}

// see takes a listing's word, and reports whether that is news.
func (s *sighting) see(power lifecycle.Power, exists bool, now time.Duration) (changed bool) {
	changed = power != s.power
	if changed {
		*s = sighting{power: power, since: now}
	}
	if exists && (power == lifecycle.PowerAbsent || power == lifecycle.PowerDeleted) {
		s.misses++
	}
	return changed
}

func (s *sighting) missing(now time.Duration) bool {
	return s.misses >= lostAfterListings && now-s.since >= lostAfter
}

// keepListing makes one listing of a host at a time, whatever the number of its VMs.
func (p *Provider) keepListing(ctx context.Context, h *host) {
	for vacated := false; ctx.Err() == nil && !vacated; p.read(func() { vacated = p.vacated(h) }) {
		select {
		case <-time.After(p.listOnce(ctx, h)):
		case <-h.again:
		case <-ctx.Done():
		}
	}
}

// AskHosts lists the VMs of each host once. After the first answer, it waits only briefly for the others.
// It is for a provider that does not Run.
func (p *Provider) AskHosts(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var listings sync.WaitGroup
	for _, h := range p.hosts {
		listings.Go(func() {
			p.listOnce(ctx, h)
			p.read(func() {
				if h.answers() {
					time.AfterFunc(p.timeouts().Answer()/2, cancel)
				}
			})
		})
	}
	listings.Wait()
}

// listOnce returns the time until the next listing.
func (p *Provider) listOnce(ctx context.Context, h *host) time.Duration {
	var attempt int
	p.read(func() {
		h.attempts++
		attempt = h.attempts
	})
	powers, err := p.list(ctx, h)

	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case ctx.Err() != nil:
		return 0
	case err != nil:
		h.fail(err, p.clock.now)
		p.announce()
		return retryListInterval
	case p.takeListing(h, powers, attempt):
		p.announce()
	}
	if h.hurried {
		return hurriedListInterval
	}
	return listInterval
}

func (h *host) fail(err error, now time.Duration) {
	err = fmt.Errorf("cannot use %s: %w", strings.TrimSuffix("Multipass on "+h.Name, " on "), err)
	if h.err == nil {
		h.failingSince = now
		glog.Warning(err)
	}
	h.err = err
}

func (p *Provider) list(ctx context.Context, h *host) (map[string]lifecycle.Power, error) {
	ctx, cancel := context.WithTimeout(ctx, p.timeouts().Command)
	defer cancel()
	powers, err := h.driver.List(ctx)
	if err != nil {
		return nil, err
	}
	var doubtful bool
	p.read(func() {
		missing := func(m *lifecycle.Machine) bool { return m.Exists() && !m.Leaving() && powers[m.Name] == "" }
		doubtful = !h.answers() || slices.ContainsFunc(p.machinesOn(h), missing)
	})
	if doubtful {
		err = p.checkBackend(ctx, h, powers)
	}
	return powers, err
}

func (f *fleet) takeListing(h *host, powers map[string]lifecycle.Power, attempt int) (changed bool) {
	changed = !h.answers() || !maps.Equal(powers, h.powers)
	mayHaveSlept := errors.Is(h.err, ErrUnreachable)
	h.powers, h.err = powers, nil
	for _, m := range f.machinesOn(h) {
		vm := f.vm(m.Name)
		if attempt > vm.toldAt && vm.see(cmp.Or(powers[m.Name], lifecycle.PowerAbsent), m.Exists(), f.clock.now) {
			changed = true
		}
		vm.done.Tend = vm.done.Tend && !mayHaveSlept
	}
	return changed
}

// listedOn returns the host whose last listing had a VM of this name, or nil.
func (f *fleet) listedOn(name string) *host {
	for _, h := range f.hosts {
		if h.powers[name] != "" {
			return h
		}
	}
	return nil
}
