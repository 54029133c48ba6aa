package provider

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/golang/glog"
	corev1 "k8s.io/api/core/v1"
)

const (
	listInterval = 10 * time.Second
	// Listings come sooner while Multipass fails, and while a step waits for a VM to stop.
	retryListInterval = 2 * time.Second
	eagerListInterval = 300 * time.Millisecond
	// They come soonest while a clone waits for a start to get through.
	hurriedListInterval = 25 * time.Millisecond

	// A VM is lost once it has been missing from this many good listings, and for this long.
	lostAfterListings = 3
	lostAfter         = 15 * time.Second
)

// host is what Multipass last said.
type host struct {
	backend Backend
	// listing is the last good one, and err that of the last attempt.
	listing      map[string]Power
	err          error
	failingSince time.Duration
	// attempts counts the listings that have been started.
	attempts int
	// eager counts the steps that wait for the next listing.
	eager int
	// cloneWaits is set if the last pass held a clone back.
	cloneWaits bool
}

func (h *host) answers() bool { return h.listing != nil && h.err == nil }

// liveVM is what is known in memory of a VM and its Node.
type liveVM struct {
	guest, api turn

	power      Power
	powerSince time.Duration
	// These last until the power changes.
	mountsReady, startedWithMounts, confirmed bool
	// clockSetAt is the clock's count of pauses when the guest's time was last right.
	clockSetAt int
	// knownAfter is the last listing that is older than what a step has told us of the power.
	knownAfter   int
	misses       int
	missingSince time.Duration
	// readyUntil is when the Node was last seen to be Ready.
	readyUntil time.Duration

	// invitation waits for the VM to boot.
	invitation *Invitation
	joined     bool
	// suspicion is why a joining instance will fail, unless the API server says that it is Ready.
	suspicion *Failure
}

func (vm *liveVM) busy() bool { return vm.guest.busy() || vm.api.busy() }

func (vm *liveVM) changePower(power Power, now time.Duration) {
	vm.power, vm.powerSince = power, now
	vm.mountsReady, vm.startedWithMounts, vm.confirmed = false, false, false
}

func (p *Provider) vm(name string) *liveVM {
	if p.live[name] == nil {
		p.live[name] = &liveVM{power: PowerUnknown, powerSince: p.clock.now}
	}
	return p.live[name]
}

// setPower takes a step's word over that of any listing that is already under way.
func (p *Provider) setPower(name string, power Power) {
	vm := p.vm(name)
	vm.changePower(power, p.clock.now)
	vm.knownAfter, vm.misses = p.host.attempts, 0
	if power == PowerUnknown {
		p.relist.send()
	}
}

// lost reports whether somebody else has deleted the VM. A Ready Node proves any listing wrong, and
// the disk of a node that can still be recovered is not ours to purge.
func (p *Provider) lost(name string) bool {
	vm := p.vm(name)
	if in := p.instances.get(p.vms.get(name).Instance); vm.power == PowerDeleted && in != nil && in.established() {
		return false
	}
	return p.host.answers() && vm.misses >= lostAfterListings && p.clock.now-vm.missingSince >= lostAfter &&
		!NodeReady(p.nodes[name])
}

// watchHost makes one listing at a time, whatever the number of VMs.
func (p *Provider) watchHost(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case <-time.After(p.listOnce(ctx)):
		case <-p.relist:
		case <-ctx.Done():
		}
	}
}

// listOnce returns the time until the next listing.
func (p *Provider) listOnce(ctx context.Context) time.Duration {
	p.mu.Lock()
	p.host.attempts++
	attempt := p.host.attempts
	p.mu.Unlock()

	listing, err := p.list(ctx)

	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case ctx.Err() != nil:
	case err != nil:
		p.listingFailed(err)
		return retryListInterval
	default:
		p.takeListing(listing, attempt)
	}
	switch {
	case p.host.cloneWaits:
		return hurriedListInterval
	case p.host.eager > 0:
		return eagerListInterval
	}
	return listInterval
}

func (p *Provider) list(ctx context.Context) (map[string]Power, error) {
	ctx, cancel := context.WithTimeout(ctx, p.timeouts().Command)
	defer cancel()
	listing, err := p.machines.List(ctx)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	doubtful := p.host.backend.Driver == "" || p.host.err != nil ||
		slices.ContainsFunc(p.vms.all(), func(m *machine) bool { return m.exists() && !m.Doomed && listing[m.Name] == "" })
	p.mu.Unlock()
	if doubtful {
		err = p.checkDriver(ctx, listing)
	}
	if listing == nil {
		listing = map[string]Power{}
	}
	return listing, err
}

// checkDriver fails if our VMs are only out of sight, because Multipass now has another driver. It
// follows them to the successor of theirs if the listing, which may be nil, has them all.
func (p *Provider) checkDriver(ctx context.Context, listing map[string]Power) error {
	backend, err := p.machines.Backend(ctx)
	if err != nil {
		return err
	}
	var mismatch error
	err = p.update(func() error {
		p.host.backend = backend
		recorded := p.header().Driver
		if recorded != backend.Succeeds {
			listing = nil // What has our names there is a copy.
		}
		switch hidden := p.unlisted(listing); {
		case recorded == backend.Driver:
		case recorded != "" && len(hidden) > 0:
			mismatch = fmt.Errorf("its driver is now %s, which hides %s; run 'multipass set local.driver=%s'. "+
				"Where Multipass can migrate VMs, it takes only stopped ones", backend.Driver, strings.Join(hidden, ", "), recorded)
		default:
			p.editHeader().Driver = backend.Driver
			p.noteMigration(recorded, backend.Driver)
		}
		return nil
	})
	return errors.Join(mismatch, err)
}

// unlisted names the VMs that may exist, and that a listing lacks.
func (p *Provider) unlisted(listing map[string]Power) (names []string) {
	for _, m := range p.vms.all() {
		if m.Stage != planned && !m.Gone && listing[m.Name] == "" {
			names = append(names, m.Name)
		}
	}
	return names
}

func (p *Provider) noteMigration(from, to string) {
	for _, m := range p.vms.all() {
		if from != "" && m.exists() {
			p.warn(m, "VMMigrated", fmt.Sprintf("it has moved to the driver %s; Multipass keeps a copy under %s, which is yours to delete", to, from))
		}
	}
}

func (p *Provider) listingFailed(err error) {
	if p.host.err == nil {
		p.host.failingSince = p.clock.now
		glog.Warningf("cannot list the VMs: %v", err)
	}
	p.host.err = fmt.Errorf("cannot use Multipass: %w", err)
	p.announce()
}

func (p *Provider) takeListing(listing map[string]Power, attempt int) {
	changed := p.host.err != nil || p.host.listing == nil || !maps.Equal(listing, p.host.listing)
	p.host.listing, p.host.err = listing, nil
	for name, m := range p.vms.rows {
		vm := p.vm(name)
		if attempt <= vm.knownAfter {
			continue
		}
		power, listed := listing[name]
		if !listed {
			power = PowerAbsent
		}
		if power != vm.power {
			changed = true
			vm.changePower(power, p.clock.now)
		}
		if !m.exists() || power != PowerAbsent && power != PowerDeleted {
			vm.misses = 0
		} else if vm.misses++; vm.misses == 1 {
			vm.missingSince = p.clock.now
		}
	}
	if changed {
		p.announce()
	}
}

func (p *Provider) nodeChanged(name string, node *corev1.Node) {
	if !strings.HasPrefix(name, p.config.Cluster+"-") {
		return
	}
	p.note(func() {
		if NodeReady(p.nodes[name]) {
			p.vm(name).readyUntil = p.clock.now
		}
		if node == nil {
			delete(p.nodes, name)
			p.vm(name).confirmed = false
		} else {
			p.nodes[name] = node
		}
	})
}
