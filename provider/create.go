package provider

import (
	"context"
	"errors"
)

// templateStrikes is how often in a row its clones may fail before a template is made again.
const templateStrikes = 3

// createStep clones the machine's template if it has one, and otherwise launches the stock image.
func (p *Provider) createStep(m machine, group *groupPlan) step {
	template := p.templateFor(m.Recipe)
	switch {
	case m.Recipe != group.recipe:
		// The config has changed, and the machine is given up as soon as the store can be written.
		return step{}
	case template == nil, m.Role == RoleTemplate, !group.Join:
	case p.backingOff(template.backoffKey()), template.Shape.Disk > m.Shape.Disk:
	case template.Stage != prepared:
		return step{}
	case p.asleep(template) && p.holdsBackClones():
		return step{}
	case p.asleep(template):
		return p.cloneStep(m, *template)
	}
	return p.launchStep(m, group)
}

// holdsBackClones reports whether a requested VM is about to be started. Each of its commands would
// otherwise wait behind a clone, during which Multipass answers nobody.
func (p *Provider) holdsBackClones() bool {
	for _, vm := range p.live {
		if vm.guest.beforeClones && vm.power == PowerStopped {
			p.host.cloneWaits = true
			return true
		}
	}
	return false
}

func (p *Provider) launchStep(m machine, group *groupPlan) step {
	settings := group.NodeGroup
	settings.Shape = m.Shape
	launch := func(ctx context.Context) error { return p.machines.Launch(ctx, m.Name, settings) }
	return step{
		activity: "launching",
		run: p.create(m.Name, launch, func(m *machine) {
			m.Stage = launched
			p.setPower(m.Name, PowerRunning)
		}),
		failed: func(err error) {
			p.disown(m.Name, err)
			p.stepFailed(m.Name, launchFailure(err))
		},
	}
}

func (p *Provider) cloneStep(m, template machine) step {
	clone := func(ctx context.Context) error { return p.machines.Clone(ctx, template.Name, m.Name) }
	return step{
		activity:  "cloning",
		alsoHolds: &p.vm(template.Name).guest,
		run: p.create(m.Name, clone, func(m *machine) {
			m.Stage, m.ClonedShape = cloned, template.Shape
			p.setPower(m.Name, PowerStopped)
			delete(p.backoffs, template.backoffKey())
		}),
		failed: func(err error) {
			p.disown(m.Name, err)
			if errors.Is(err, ErrHostFull) || p.vms.get(m.Name).Doomed {
				p.machineFailed(m.Name, launchFailure(err))
				return
			}
			// While the template backs off, the next machine is launched.
			p.replace(p.vms.get(m.Name), err.Error())
			p.backOff(template.backoffKey(), err.Error())
			p.strikeTemplate(&m, err.Error())
		},
	}
}

func (m *machine) strikesKey() backoffKey { return backoffKey{RoleTemplate, "clones of " + m.Recipe} }

// strikeTemplate replaces a template whose clones keep failing: it may be spoiled in a way that no
// listing shows.
func (p *Provider) strikeTemplate(clone *machine, why string) {
	key := clone.strikesKey()
	p.backOff(key, why)
	if template := p.templateFor(clone.Recipe); template != nil && p.backoffs[key].failures >= templateStrikes {
		p.replace(template, "its clones keep failing: "+why)
		delete(p.backoffs, key)
	}
}

// create writes down that the VM may exist before it asks for it.
func (p *Provider) create(name string, ask func(context.Context) error, created func(*machine)) func(context.Context) error {
	return func(ctx context.Context) error {
		if err := p.record(ctx, name, func(m *machine) { m.Stage, m.Exposed = creating, !p.groups[m.Group].Join }); err != nil {
			return err
		}
		if err := ask(ctx); err != nil {
			return err
		}
		return p.record(ctx, name, created)
	}
}

// disown takes that back if Multipass made no VM, so that nothing of this name is ever deleted.
func (p *Provider) disown(name string, err error) {
	if refused(err) {
		m := p.vms.edit(name)
		m.Stage, m.Exposed = planned, false
	}
}

func refused(err error) bool { return errors.Is(err, ErrNameTaken) || errors.Is(err, ErrNotCreated) }
