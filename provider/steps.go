package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/golang/glog"

	"multipass-autoscaler/provider/lifecycle"
)

// step is a lifecycle.Step that has its turn.
type step struct {
	lifecycle.Step
	job
	lane hostLane
	// templateTurn is that of the VM which is being cloned.
	turn, templateTurn *turn
}

// chooseSteps advances every machine, and reserves the steps that can begin. It writes down what each may
// bring into being.
func (p *Provider) chooseSteps() (steps []*step) {
	cluster, d, wasHurried := p.observeCluster(), p.demand(), map[*host]bool{}
	for _, h := range p.hosts {
		wasHurried[h], h.hurried = h.hurried, false
	}
	for _, m := range p.machines.all() {
		action, o := p.advance(m, cluster)
		vm := p.vm(m.Name)
		if m.State.GivenUp() && vm.doing.interrupt != nil {
			vm.doing.interrupt()
		}
		for _, s := range []*step{p.choose(m, action.VM, &vm.doing, d), p.choose(m, action.API, &vm.asking, d)} {
			if s != nil {
				p.begin(s, m, o)
				steps = append(steps, s)
			}
		}
	}
	for _, h := range p.hosts {
		if h.hurried && !wasHurried[h] {
			h.renew()
		}
	}
	return steps
}

// choose returns nil for a step that has to wait. Next will ask for it again.
func (p *Provider) choose(m *lifecycle.Machine, next lifecycle.Step, t *turn, d demand) *step {
	if !t.ask(next.Work, p.clock.now) {
		return nil
	}
	h, lane := p.hostOf(m), hostLane{lane: p.laneOf(m, next.Work, d)}
	if !next.Work.AtAPIServer() {
		lane.host = m.Host
	}
	if p.runner.lanes[lane] >= lane.limit(p.config.Multipass.Parallelism) {
		return nil
	}
	if next.Work == lifecycle.Resume && p.holdsDaemon(h) {
		return nil // It has only seconds, which must not be spent in Multipass's queue.
	}
	s := &step{Step: next, lane: lane, turn: t}
	if next.Work == lifecycle.Clone {
		s.templateTurn = &p.vm(p.machines.template(m.Host, m.Recipe).Name).doing
		if s.templateTurn.busy() || p.holdsBackClones(h) {
			return nil
		}
	}
	return s
}

func (f *fleet) laneOf(m *lifecycle.Machine, work lifecycle.Work, d demand) lane {
	switch {
	case work.AtAPIServer() && f.cluster == nil, !work.AtAPIServer() && !f.hostOf(m).answers():
		return closedLane
	case work.Drains():
		return drainLane
	case work.AtAPIServer():
		return apiLane
	case work == lifecycle.DeleteVM:
		return removalLane
	case !m.State.Making(), m.State == lifecycle.Admitting, f.goal == lifecycle.GoalStop:
		return upkeepLane
	case m.Role == lifecycle.RoleControlPlane, m.Role == lifecycle.RoleTemplate && d.templates[sourceOf(m)]:
		return requestLane
	case f.cluster == nil, m.Spare() && d.hosts[m.Host]:
		return closedLane
	case work == lifecycle.Suspend:
		return suspendLane
	case m.Spare():
		return refillLane
	default:
		return requestLane
	}
}

// holdsDaemon reports whether work is under way during which Multipass answers nobody.
func (f *fleet) holdsDaemon(h *host) bool {
	return slices.ContainsFunc(f.machinesOn(h), func(m *lifecycle.Machine) bool {
		work := f.vm(m.Name).doing.work
		return work == lifecycle.Suspend || work == lifecycle.Clone
	})
}

// holdsBackClones reports whether a requested VM is about to be started. Each of its commands would
// otherwise wait behind a clone, during which Multipass answers nobody.
func (f *fleet) holdsBackClones(h *host) bool {
	h.hurried = h.hurried || slices.ContainsFunc(f.machinesOn(h), func(m *lifecycle.Machine) bool {
		vm := f.vm(m.Name)
		starting := vm.doing.work == lifecycle.Resize || vm.doing.work == lifecycle.Start || vm.doing.work == lifecycle.Resume
		return starting && vm.power.Startable() && m.State.Making() && !m.Spare()
	})
	return h.hurried
}

func (p *Provider) begin(s *step, m *lifecycle.Machine, o lifecycle.Observed) {
	s.job = p.newJob(s.Work, m, o)
	if m.State == lifecycle.Watching && p.hostOf(m).powers[m.Name] != "" {
		p.warn(m, "VMAppeared", "deleting a VM that appeared after it was given up")
	}
	p.machines.change(m.Name, func(m *lifecycle.Machine) {
		m.Begin(s.Step, o)
		if s.Work == lifecycle.Clone {
			m.ClonedShape = s.template.Shape
		}
	})
	s.machine = *m
	p.runner.reserve(s)
}

// run does a step without the lock, and records its outcome. That cannot be taken back, so it waits out a full disk.
func (p *Provider) run(ctx context.Context, s *step) {
	timeout := p.timeouts().Launch
	if s.Work.AtAPIServer() {
		timeout = p.timeouts().Answer()
	}
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if s.Work.Interruptible() {
		p.note(func() { s.turn.interrupt = cancel })
	}
	result := s.do(limited, s.Work)
	if result.err != nil {
		result.err = fmt.Errorf("%s: %w", s.Work, result.err)
	}
	// A step that our own exit has cut short has not failed: the next process takes it up again.
	if result.err == nil || ctx.Err() == nil || s.refusedBy(result.err) {
		record := func() error { p.record(s, result); return nil }
		for p.update(record) != nil && pause(ctx, tick) {
			glog.V(1).Infof("%s: trying again to store the end of %s", s.machine.Name, s.Work)
		}
	}
	p.note(func() {
		if result.err != nil && result.err.Error() != s.turn.lastError() {
			glog.V(1).Infof("%s: %v", s.machine.Name, result.err)
		}
		s.turn.rest(result.err, p.clock.now, p.timeouts())
		p.runner.release(s)
	})
}

func (f *fleet) record(s *step, result outcome) {
	m, vm := f.machines.get(s.machine.Name), f.vm(s.machine.Name)
	h := f.hostOf(m)
	if errors.Is(result.err, ErrUnreachable) {
		// The next listing would tell too late to keep the request from failing.
		h.fail(result.err, f.clock.now)
		h.renew()
	}
	if result.power != "" {
		vm.tell(result.power, &h.listing, f.clock.now)
	}
	before := *m
	f.machines.change(m.Name, func(m *lifecycle.Machine) {
		if result.learn != nil {
			result.learn(m, vm)
		}
		if result.err == nil {
			m.Finish(s.Step, s.machine.State)
		} else if s.refusedBy(result.err) {
			m.Refused()
		}
	})
	if m.State != before.State {
		f.followState(m)
	}
	if len(m.MountErrors) > 0 && !slices.Equal(m.MountErrors, before.MountErrors) {
		f.warn(m, "MountFailed", strings.Join(m.MountErrors, "; "))
	}
	f.judgeSuspension(m, s.Work, result.err)
	if result.unconfirmed != nil {
		f.warn(m, "NetworkUnconfirmed", result.unconfirmed.Error())
	}
	if !s.Work.AtAPIServer() {
		vm.failed = failedWork{}
		if result.err != nil {
			vm.failed = failedWork{s.Work, m.State, result.err}
		}
	}
}

// refusedBy reports whether an error proves that the step has made no VM.
func (s *step) refusedBy(err error) bool {
	creates := s.Work == lifecycle.Launch || s.Work == lifecycle.Clone
	return creates && (errors.Is(err, ErrNameTaken) || errors.Is(err, ErrNotCreated))
}

// Use runs work as the one operation on a node or the control plane.
func (p *Provider) Use(ctx context.Context, name string, work func(context.Context) error) error {
	var mine *turn
	err := p.await(ctx, func() bool {
		if m := p.machines.get(name); m == nil || m.Leaving() || m.State.Making() {
			return true
		}
		if t := &p.vm(name).doing; !t.busy() {
			mine, t.work = t, lifecycle.Lend
		}
		return mine != nil
	})
	if err != nil {
		return err
	}
	if mine == nil {
		return fmt.Errorf("%w %.80q: it is not a node of this cluster", ErrUnknownNode, name)
	}
	defer p.note(func() { mine.work = lifecycle.NoWork })
	return work(ctx)
}
