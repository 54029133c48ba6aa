package provider

import (
	"context"
	"errors"
	"fmt"
)

// ControlPlane returns the VM of the control plane once it is prepared, and makes it if there is
// none. It needs Run.
func (p *Provider) ControlPlane(ctx context.Context) (name string, err error) {
	key := backoffKey{RoleControlPlane, controlPlaneGroup}
	p.note(func() {
		p.wantsControlPlane = true
		delete(p.backoffs, key)
	})
	waitErr := p.await(ctx, func() bool {
		switch m := p.controlPlane(); {
		case m != nil && m.Stage == prepared:
			name = m.Name
		case p.lastError(key) != "":
			err = fmt.Errorf("making the control plane's VM: %s", p.lastError(key))
		case p.host.err != nil && p.clock.now-p.host.failingSince > p.multipassPatience():
			err = p.host.err
		}
		return name != "" || err != nil
	})
	return name, errors.Join(err, waitErr)
}

func (p *Provider) controlPlane() *machine {
	return p.findFixture(func(m *machine) bool { return m.Role == RoleControlPlane })
}

func (p *Provider) placeControlPlane() {
	key := backoffKey{RoleControlPlane, controlPlaneGroup}
	if !p.wantsControlPlane || p.lastError(key) != "" || p.controlPlane() != nil {
		return
	}
	group := p.groups[controlPlaneGroup]
	if need := share(group.Shape); p.affordable(p.used(), need) {
		p.plan(RoleControlPlane, group)
	} else if err := p.makeRoom(need, share{}, nil); err != nil {
		p.backOff(key, err.Error())
		p.announce()
	}
}
