package provider

import (
	"context"
	"fmt"
	"strings"

	"multipass-autoscaler/provider/lifecycle"
)

// checkDriver fails if our VMs are only out of sight, because Multipass now has another driver. It
// follows them to the successor of theirs if the listing, which may be nil, has them all.
func (p *Provider) checkDriver(ctx context.Context, powers map[string]lifecycle.Power) error {
	backend, err := p.options.Host.Backend(ctx)
	if err != nil {
		return err
	}
	return p.update(func() error {
		p.listing.backend = backend
		return p.followDriver(backend, powers)
	})
}

func (l *ledger) followDriver(backend Backend, powers map[string]lifecycle.Power) error {
	recorded := l.header().Driver
	if recorded == backend.Driver {
		return nil
	}
	l.editHeader().Driver = backend.Driver
	var hidden []string
	for _, m := range l.machines.all() {
		switch {
		case recorded == "", !m.Owes.VM:
		case recorded == backend.Succeeds && powers[m.Name] != "":
			l.warn(m, "VMMigrated", fmt.Sprintf("it has moved to the driver %s; Multipass keeps a copy under %s, which is yours to delete", backend.Driver, recorded))
		default:
			// Under any other driver, what has our name is a copy.
			hidden = append(hidden, m.Name)
		}
	}
	if len(hidden) > 0 {
		return fmt.Errorf("its driver is now %s, which hides %s; run 'multipass set local.driver=%s'. "+
			"Where Multipass can migrate VMs, it takes only stopped ones", backend.Driver, strings.Join(hidden, ", "), recorded)
	}
	return nil
}
