package provider

import (
	"slices"
	"time"

	"github.com/golang/glog"
)

// maxHistory bounds the record of a node that is stopped and started every day.
const maxHistory = 32

// enter moves an instance to a phase.
func (p *Provider) enter(id string, phase Phase, reason, message string) {
	in := p.instances.edit(id)
	history := slices.Clone(in.History)
	if len(history) == maxHistory {
		history = slices.Delete(history, 1, 2)
	}
	history = append(history, Transition{Phase: phase, At: time.Now()})
	in.History = history
	p.events = append(p.events, Event{
		Reason: reason, Message: message, Warning: phase == Failed,
		Group: in.Group, ID: id, Phase: phase, Name: in.Machine, Age: time.Since(in.requested()),
	})
}

// warn reports trouble with a VM that changes no instance's phase.
func (p *Provider) warn(m *machine, reason, message string) {
	p.events = append(p.events, Event{Reason: reason, Message: message, Warning: true, Group: m.Group, Name: m.Name})
}

func (p *Provider) publishEvents() {
	for _, event := range p.events {
		subject := event.Name
		if subject == "" {
			subject = event.ID
		}
		if event.Warning {
			glog.Warningf("%s: %s", subject, event.Message)
		} else {
			glog.Infof("%s: %s", subject, event.Message)
		}
		if p.observe != nil {
			p.observe(event)
		}
	}
	p.events = nil
}
