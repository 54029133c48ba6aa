package provider

import (
	"context"
	"maps"
	"time"
)

const (
	restPerPass = 2
	// longestPass keeps a pass that the host held up from counting as work.
	longestPass = 5 * time.Millisecond
)

// Run does the provider's work until ctx ends, or its store is deleted. It leaves every VM as it is.
func (p *Provider) Run(ctx context.Context) error {
	defer p.steps.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	p.steps.Go(func() { p.watchHost(ctx) })
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for ctx.Err() == nil {
		// A pass looks at every record, so in a large cluster it lets changes gather in between.
		time.Sleep(restPerPass * p.reconcile(ctx))
		select {
		case <-p.wake:
		case <-ticker.C:
			if err := p.checkStore(); err != nil {
				return err
			}
		case <-ctx.Done():
		}
	}
	return nil
}

// reconcile decides, commits, and only then starts the steps that the records call for. It
// returns how long the last part took.
func (p *Provider) reconcile(ctx context.Context) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.clock.advance()
	p.shareHost()
	p.decide()
	// After a failed commit the records are as they were: deletions go on, and may free the disk.
	_ = p.commit()
	p.shareHost()
	committed := time.Now()
	p.dispatch(ctx)

	maps.DeleteFunc(p.live, func(name string, vm *liveVM) bool {
		return p.vms.get(name) == nil && p.nodes[name] == nil && !vm.busy()
	})
	maps.DeleteFunc(p.requests, func(id string, _ *request) bool {
		in := p.instances.get(id)
		return in == nil || !in.launching()
	})
	return min(time.Since(committed), longestPass)
}

// decide changes records, and nothing outside them.
func (p *Provider) decide() {
	for _, m := range p.vms.all() {
		p.reviewMachine(m)
	}
	if p.cluster != nil {
		for _, in := range p.instances.all() {
			p.reviewInstance(in)
		}
		p.keepMinimums()
	}
	if p.host.answers() {
		p.placeControlPlane()
		if p.cluster != nil {
			p.placeRequests()
			p.fillPools()
		}
		p.planAwaitedTemplates()
	}
}

func (p *Provider) dispatch(ctx context.Context) {
	demand, cloneWaited := p.demand(), p.host.cloneWaits
	p.host.cloneWaits = false
	for _, m := range p.vms.all() {
		vm := p.vm(m.Name)
		if m.Doomed && vm.guest.interrupt != nil {
			vm.guest.interrupt()
		}
		if p.host.answers() && !vm.guest.busy() {
			p.start(ctx, &vm.guest, p.nextGuestStep(m, demand))
		}
		if p.cluster != nil && !vm.api.busy() {
			p.start(ctx, &vm.api, p.nextClusterStep(m))
		}
	}
	if p.cluster != nil && !p.faults.preempting.busy() {
		p.start(ctx, &p.faults.preempting, p.preemptStep())
	}
	if p.host.cloneWaits && !cloneWaited {
		p.relist.send()
	}
	for name, node := range p.nodes {
		if p.stray(node) && !p.vm(name).api.busy() {
			p.start(ctx, &p.vm(name).api, p.sweepStep(name))
		}
	}
}

// demand is what somebody is waiting for.
type demand struct {
	waiting bool
	// recipes are those whose templates are worth finishing now.
	recipes map[string]bool
}

func (p *Provider) demand() demand {
	d := demand{waiting: p.clock.now < p.refillAfter, recipes: map[string]bool{}}
	for _, in := range p.instances.rows {
		if in.launching() {
			d.waiting = true
			if m := p.vms.get(in.Machine); m == nil || m.Stage == planned {
				d.recipes[p.groups[in.Group].recipe] = true
			}
		}
	}
	if m := p.controlPlane(); m != nil && m.Stage != prepared {
		d.waiting = true
		d.recipes[m.Recipe] = true
	}
	return d
}

// findFixture returns the template or control plane that matches and is not doomed, or nil.
func (p *Provider) findFixture(matches func(*machine) bool) *machine {
	for _, m := range p.vms.all() {
		if !m.fixture() {
			break
		}
		if !m.Doomed && matches(m) {
			return m
		}
	}
	return nil
}
