package provider

import "fmt"

// StopNode cordons a node and stops its VM. The node stays in the target.
func (p *Provider) StopNode(name string) error {
	return p.updateNode(name, func(in *instance) error {
		if !in.established() {
			return fmt.Errorf("%w: %s is %s, and only a running node can be stopped", ErrInvalid, name, in.phase())
		}
		if err := p.refuseDeleted(name, in); err != nil {
			return err
		}
		if in.Waking && p.vm(in.Machine).guest.busy() {
			return fmt.Errorf("%w: %s is still starting; try again once it runs", ErrInvalid, name)
		}
		in = p.instances.edit(in.ID)
		in.Parked, in.Waking = true, false
		return nil
	})
}

// StartNode starts a node's VM, and uncordons the node once it is Ready.
func (p *Provider) StartNode(name string) error {
	return p.updateNode(name, func(in *instance) error {
		if !in.established() {
			return fmt.Errorf("%w: %s is %s, and only a stopped node can be started", ErrInvalid, name, in.phase())
		}
		if err := p.refuseDeleted(name, in); err != nil {
			return err
		}
		if in.Parked && in.phase() == Running {
			return fmt.Errorf("%w: %s is still stopping; try again once it has stopped", ErrInvalid, name)
		}
		in = p.instances.edit(in.ID)
		in.Parked, in.Waking = false, true
		// The VM may have been stopped by hand since the last listing.
		p.setPower(in.Machine, PowerUnknown)
		return nil
	})
}

func (p *Provider) refuseDeleted(name string, in *instance) error {
	if p.vm(in.Machine).power != PowerDeleted {
		return nil
	}
	return fmt.Errorf("%w: %s: %s", ErrInvalid, name, p.obstacle(in))
}

// DeleteNode drains a node and removes it. With force, disruption budgets do not hold it.
func (p *Provider) DeleteNode(name string, force bool) error {
	return p.updateNode(name, func(in *instance) error {
		p.dismiss(in, force, "removal requested by node delete")
		return nil
	})
}

// updateNode changes the instance that has this Node name or provider ID.
func (p *Provider) updateNode(name string, change func(*instance) error) error {
	return p.update(func() error {
		id := name
		if m := p.vms.get(name); m != nil {
			id = m.Instance
		}
		in := p.instances.get(id)
		if in == nil {
			return fmt.Errorf("%w %.80q; 'multipass-autoscaler status' lists the nodes", ErrUnknownNode, name)
		}
		return change(in)
	})
}
