package provider

import (
	"context"
	"errors"
)

func (p *Provider) joinStep(in *instance, m *machine) step {
	vm, group, cluster, name, id := p.vm(m.Name), p.groups[m.Group], p.cluster, m.Name, in.ID
	if !group.Join || m.Stage != prepared || vm.power != PowerRunning || vm.joined || p.nodes[name] != nil ||
		vm.api.activity == inviteActivity || len(m.MountErrors) > 0 {
		return p.confirmStep(m)
	}
	sabotaged, pauses := p.request(in).sabotaged, p.clock.pauses
	return step{activity: "joining", lane: requestLane, interruptible: true, run: func(ctx context.Context) error {
		err := p.record(ctx, name, func(m *machine) {
			m.expose()
			if m.Instance == id && p.instances.get(id).phase() == Pending {
				p.enter(id, Joining, "Joining", "joining the cluster")
			}
		})
		if err != nil {
			return err
		}
		// Without the API server there is no token, which is no fault of the VM's: the step is tried again.
		invitation, err := p.invitation(ctx, cluster, name)
		if err != nil {
			return err
		}
		if sabotaged {
			err = errors.New("kubeadm join failed (a rehearsed fault)")
		} else {
			err = p.machines.Join(ctx, name, group.registration(id), invitation)
		}
		p.note(func() {
			vm.joined, vm.clockSetAt = true, pauses
			if err != nil && !errors.Is(ctx.Err(), context.Canceled) {
				vm.suspicion = &Failure{JoinFailed, "joining: " + err.Error()}
			}
		})
		return nil
	}}
}

// upkeepStep returns what Multipass is to do for a node that has been Ready.
func (p *Provider) upkeepStep(in *instance, m *machine) step {
	name, power, node := m.Name, p.vm(m.Name).power, p.nodes[m.Name]
	switch {
	case in.Waking && power.startable():
		return p.startStep(name)
	case in.Parked && in.phase() == Running && power != PowerStopped:
		if node != nil && !secured(node) {
			return step{}
		}
		return step{activity: "stopping", lane: upkeepLane, run: func(ctx context.Context) error { return p.stop(ctx, name) }}
	case power == PowerRunning && node == nil:
		// The pause gives the restarted kubelet time to register.
		return step{
			activity: "registering again", lane: upkeepLane, interruptible: true, pause: p.timeouts().Answer(),
			run: func(ctx context.Context) error { return p.machines.Reregister(ctx, name) },
		}
	}
	if next := p.careStep(m); next.run != nil {
		return next
	}
	return p.confirmStep(m)
}

// careStep returns what a VM in service still needs.
func (p *Provider) careStep(m *machine) step {
	name, vm, pauses := m.Name, p.vm(m.Name), p.clock.pauses
	if next := p.imageStep(m, upkeepLane); next.run != nil || p.cluster == nil || vm.power != PowerRunning || vm.clockSetAt == pauses {
		return next
	}
	return step{activity: "setting the clock", lane: upkeepLane, interruptible: true, run: func(ctx context.Context) error {
		if err := p.machines.SetClock(ctx, name); err != nil {
			return err
		}
		p.note(func() { vm.clockSetAt = pauses })
		return nil
	}}
}
