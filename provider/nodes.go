package provider

import (
	"fmt"

	"multipass-autoscaler/provider/lifecycle"
)

// StopNode cordons a node and stops its VM. The node stays in the target.
func (p *Provider) StopNode(name string) error {
	return p.updateNode(name, func(in *instance, m *lifecycle.Machine) error {
		if err := p.checkPowerChange(name, in, "only a running node can be stopped"); err != nil {
			return err
		}
		if p.vm(m.Name).doing.work == lifecycle.Start {
			return fmt.Errorf("%w: %s is still starting; try again once it runs", ErrInvalid, name)
		}
		p.setGoal(m, lifecycle.GoalStop)
		return nil
	})
}

// StartNode starts a node's VM, and uncordons the node once it is Ready.
func (p *Provider) StartNode(name string) error {
	return p.updateNode(name, func(in *instance, m *lifecycle.Machine) error {
		if err := p.checkPowerChange(name, in, "only a stopped node can be started"); err != nil {
			return err
		}
		if m.Goal == lifecycle.GoalStop && m.State != lifecycle.Stopped {
			return fmt.Errorf("%w: %s is still stopping; try again once it has stopped", ErrInvalid, name)
		}
		p.setGoal(m, lifecycle.GoalStart)
		// The VM may have been stopped by hand since the last listing.
		p.vm(m.Name).tell(lifecycle.PowerUnchecked, &p.hostOf(m).listing, p.clock.now)
		return nil
	})
}

func (f *fleet) checkPowerChange(name string, in *instance, rule string) error {
	if !in.established() {
		return fmt.Errorf("%w: %s is %s, and %s", ErrInvalid, name, in.phase(), rule)
	}
	m := f.machines.get(in.Machine)
	if o := f.observe(m, f.observeCluster()); o.Power == lifecycle.PowerDeleted {
		return fmt.Errorf("%w: %s: %s", ErrInvalid, name, lifecycle.Obstacle(m, o))
	}
	return nil
}

// DeleteNode drains a node and removes it. With force, disruption budgets do not hold it.
func (p *Provider) DeleteNode(name string, force bool) error {
	return p.updateNode(name, func(in *instance, _ *lifecycle.Machine) error {
		p.dismiss(in, removal(force), "removal requested by node delete")
		return nil
	})
}

// updateNode changes the instance that has this Node name or provider ID.
func (p *Provider) updateNode(name string, change func(*instance, *lifecycle.Machine) error) error {
	return p.update(func() error {
		id := name
		if m := p.machines.get(name); m != nil {
			id = m.Instance
		}
		in := p.instances.get(id)
		if in == nil {
			return fmt.Errorf("%w %.80q; 'multipass-autoscaler status' lists the nodes", ErrUnknownNode, name)
		}
		return change(in, p.machines.get(in.Machine))
	})
}
