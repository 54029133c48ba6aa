package provider

import (
	"context"
	"fmt"
)

const inviteActivity = "issuing a join token"

// earlyInviteStep has the token signed while a stopped standby VM boots, so that its join need not wait.
func (p *Provider) earlyInviteStep(m *machine) step {
	vm, cluster, name := p.vm(m.Name), p.cluster, m.Name
	if m.Stage != prepared || m.Exposed || vm.guest.activity != startActivity || !p.groups[m.Group].Join {
		return step{}
	}
	return step{activity: inviteActivity, lane: apiLane, run: func(ctx context.Context) error {
		if err := p.record(ctx, name, (*machine).expose); err != nil {
			return err
		}
		// After a failure the join asks again, and reports its own.
		if invitation, err := cluster.Invite(ctx, name); err == nil {
			p.note(func() { vm.invitation = &invitation })
		}
		return nil
	}}
}

func (m *machine) expose() { m.Invited, m.Exposed = true, true }

// invitation takes the one that was issued early, or asks for one.
func (p *Provider) invitation(ctx context.Context, cluster Cluster, name string) (Invitation, error) {
	p.mu.Lock()
	early := p.vm(name).invitation
	p.vm(name).invitation = nil
	p.mu.Unlock()
	if early != nil {
		return *early, nil
	}
	ctx, cancel := context.WithTimeout(ctx, p.timeouts().Answer())
	defer cancel()
	invitation, err := cluster.Invite(ctx, name)
	if err != nil {
		return Invitation{}, fmt.Errorf("%s: %w", inviteActivity, err)
	}
	return invitation, nil
}

func (p *Provider) revokeStep(name string) step {
	cluster := p.cluster
	return step{activity: "revoking the join token", lane: apiLane, run: func(ctx context.Context) error {
		if err := cluster.Revoke(ctx, name); err != nil {
			return err
		}
		return p.record(ctx, name, func(m *machine) {
			// A VM that has gone back to the pool never used its token.
			m.Invited, m.Exposed = false, m.Exposed && m.Role != RoleStandby
		})
	}}
}
