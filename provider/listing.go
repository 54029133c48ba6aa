package provider

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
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

// listing is what Multipass last said.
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

// keepListing makes one listing at a time, whatever the number of VMs.
func (p *Provider) keepListing(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case <-time.After(p.listOnce(ctx)):
		case <-p.listing.again:
		case <-ctx.Done():
		}
	}
}

// listOnce returns the time until the next listing.
func (p *Provider) listOnce(ctx context.Context) time.Duration {
	var attempt int
	p.read(func() {
		p.listing.attempts++
		attempt = p.listing.attempts
	})
	powers, err := p.list(ctx)

	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case ctx.Err() != nil:
		return 0
	case err != nil:
		if p.listing.err == nil {
			p.listing.failingSince = p.clock.now
			glog.Warningf("cannot list the VMs: %v", err)
		}
		p.listing.err = fmt.Errorf("cannot use Multipass: %w", err)
		p.announce()
		return retryListInterval
	case p.takeListing(powers, attempt):
		p.announce()
	}
	if p.listing.hurried {
		return hurriedListInterval
	}
	return listInterval
}

func (p *Provider) list(ctx context.Context) (map[string]lifecycle.Power, error) {
	ctx, cancel := context.WithTimeout(ctx, p.timeouts().Command)
	defer cancel()
	powers, err := p.options.Host.List(ctx)
	if err != nil {
		return nil, err
	}
	var doubtful bool
	p.read(func() {
		missing := func(m *lifecycle.Machine) bool { return m.Exists() && !m.Leaving() && powers[m.Name] == "" }
		doubtful = !p.listing.answers() || slices.ContainsFunc(p.machines.all(), missing)
	})
	if doubtful {
		err = p.checkDriver(ctx, powers)
	}
	return powers, err
}

func (f *fleet) takeListing(powers map[string]lifecycle.Power, attempt int) (changed bool) {
	changed = !f.listing.answers() || !maps.Equal(powers, f.listing.powers)
	f.listing.powers, f.listing.err = powers, nil
	for name, m := range f.machines.rows {
		vm := f.vm(name)
		if attempt > vm.toldAt && vm.see(cmp.Or(powers[name], lifecycle.PowerAbsent), m.Exists(), f.clock.now) {
			changed = true
		}
	}
	return changed
}
