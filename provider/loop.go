package provider

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/provider/capacity"
	"multipass-autoscaler/provider/lifecycle"
	"multipass-autoscaler/provider/marks"
)

// Run does the provider's work until ctx ends, or its store is deleted. It leaves every VM as it is.
func (p *Provider) Run(ctx context.Context) error {
	defer p.runner.steps.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if p.options.Images != nil {
		p.read(func() { p.images = p.options.Images() })
	}
	for _, h := range p.hosts {
		p.runner.steps.Go(func() { p.keepListing(ctx, h) })
	}
	p.runner.steps.Go(func() { p.doChores(ctx) })
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for ctx.Err() == nil {
		select {
		case <-p.pass(ctx):
		case <-ticker.C:
			if err := p.checkStore(); err != nil {
				return err
			}
		case <-ctx.Done():
		}
	}
	return nil
}

// pass decides, commits, and only then starts steps. It returns what says that the next pass is due.
func (p *Provider) pass(ctx context.Context) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	due := p.changed
	p.advanceClock()
	p.shareHost()
	if p.goal == lifecycle.GoalRun {
		p.serveRequests()
	}
	steps := p.chooseSteps()

	// After a failed commit the records are as they were. Steps that needed no change go on, and may free the disk.
	changed, planned := maps.Clone(p.machines.before), p.dirty()
	err := p.commit()
	for _, s := range steps {
		if _, undone := changed[s.machine.Name]; undone && err != nil {
			p.runner.release(s)
		} else {
			p.runner.steps.Go(func() { p.run(ctx, s) })
			p.announce()
		}
	}
	if planned {
		p.shareHost()
	}
	p.prune()
	return due
}

// serveRequests changes records, and nothing outside them.
func (f *fleet) serveRequests() {
	cluster := f.observeCluster()
	// Spares come first, so that no request gets, or waits for, one that is about to be given up.
	for _, m := range f.machines.all() {
		if m.Spare() {
			f.advance(m, cluster)
		}
	}
	if cluster.Attached {
		for _, in := range f.instances.all() {
			f.tendInstance(in)
		}
		f.keepMinimums()
	}
	f.place()
}

// shareHost exchanges with the user's other clusters what each takes of its own host. A cluster that stops needs only its disks.
func (p *Provider) shareHost() {
	h := p.hostByID[""]
	if p.options.Neighbours == nil || h == nil {
		return
	}
	used := config.Budget(p.used(h))
	if p.goal == lifecycle.GoalStop && !slices.ContainsFunc(p.machinesOn(h), p.awake) {
		used = config.Budget{Disk: used.Disk}
	}
	h.others = capacity.Share(p.options.Neighbours(used))
}

// checkStore gives a state directory that was moved a few seconds to come back. No command can reach a provider
// without one, so that must not stay.
func (p *Provider) checkStore() error {
	const patience = 10
	p.mu.Lock()
	defer p.mu.Unlock()
	err := p.storage.Check()
	if err == nil {
		p.missedChecks = 0
		return nil
	}
	p.missedChecks++
	var names []string
	for _, m := range p.machines.all() {
		if m.Owes.VM {
			names = append(names, m.Name)
		}
		if m.Owes.VM && p.missedChecks == 1 {
			p.emit(warning(m, "StoreLost", "its provider ends, and leaves it as it is: "+err.Error()))
		}
	}
	if p.missedChecks < patience {
		return nil
	}
	return fmt.Errorf("%w; put it back, or start again and run 'multipass-autoscaler node adopt'. These VMs are left: %s",
		err, cmp.Or(strings.Join(names, " "), "none"))
}

// doChores does what belongs to no machine's life.
func (p *Provider) doChores(ctx context.Context) {
	for pause(ctx, tick) {
		var strays []string
		p.read(func() { strays = p.strayNodes() })
		for _, name := range strays {
			request, cancel := context.WithTimeout(ctx, p.timeouts().Answer())
			_ = p.cluster.DeleteNode(request, name) // It is tried again for as long as the Node is there.
			cancel()
		}
		p.preempt(ctx)
		p.rollOn(ctx)
	}
}

// strayNodes are left of VMs that we deleted, as when a kubelet's registration reached the API server last.
func (f *fleet) strayNodes() (names []string) {
	if f.cluster == nil || slices.ContainsFunc(f.hosts, func(h *host) bool { return !h.answers() && !f.vacated(h) }) {
		return nil
	}
	for name, node := range f.nodes {
		m := f.machines.get(name)
		unowned := m == nil || m.State == lifecycle.Watching
		if unowned && f.listedOn(name) == nil && !marks.Ready(node) && strings.Contains(name, "-"+f.header().ID+"-") {
			names = append(names, name)
		}
	}
	return names
}
