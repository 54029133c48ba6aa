package provider

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"multipass-autoscaler/provider/lifecycle"
)

// checkBackend fails if our VMs are only out of sight, because Multipass now has another driver, or the host's name
// leads to another machine. The listing may be nil.
func (p *Provider) checkBackend(ctx context.Context, h *host, powers map[string]lifecycle.Power) error {
	backend, err := h.driver.Backend(ctx)
	if err != nil {
		return err
	}
	return p.update(func() error {
		h.backend = backend
		return p.followBackend(h, powers)
	})
}

func (f *fleet) followBackend(h *host, powers map[string]lifecycle.Power) error {
	was := f.header().host(h.ID())
	now := hostRecord{SSH: h.SSH, Command: h.Command, Driver: h.backend.Driver, Arch: h.backend.Arch, Share: h.backend.Share}
	ours := slices.DeleteFunc(f.machinesOn(h), func(m *lifecycle.Machine) bool { return !m.Owes.VM })
	if len(ours) > 0 {
		now.Share.Disk = was.Share.Disk // They have since taken some of the free space.
	}
	if now == was {
		return nil
	}
	f.editHeader().setHost(h.ID(), now)
	listed := func(m *lifecycle.Machine) bool { return powers[m.Name] != "" }
	if was.SSH != now.SSH && len(ours) > 0 && !slices.ContainsFunc(ours, listed) {
		return fmt.Errorf("%s has none of the VMs that were made at %s; put that back in the config, or run 'multipass-autoscaler host forget %s'", now.SSH, was.SSH, h.Name)
	}
	if was.Driver == "" || was.Driver == now.Driver {
		return nil
	}
	var hidden []string
	for _, m := range ours {
		if was.Driver == h.backend.Succeeds && listed(m) {
			f.warn(m, "VMMigrated", fmt.Sprintf("it has moved to the driver %s; Multipass keeps a copy under %s, which is yours to delete", now.Driver, was.Driver))
		} else {
			hidden = append(hidden, m.Name) // Under any other driver, what has our name is a copy.
		}
	}
	if len(hidden) > 0 {
		return fmt.Errorf("its driver is now %s, which hides %s; run 'multipass set local.driver=%s'. "+
			"Where Multipass can migrate VMs, it takes only stopped ones", now.Driver, strings.Join(hidden, ", "), was.Driver)
	}
	return nil
}
