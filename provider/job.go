package provider

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/provider/blueprint"
	"multipass-autoscaler/provider/lifecycle"
)

// job has copies of all that a step needs, so that it can work without the lock.
type job struct {
	Drivers
	host     Host
	cluster  Cluster
	backend  Backend
	machine  lifecycle.Machine
	observed lifecycle.Observed
	group    *blueprint.Group

	// The rest is set for the work that needs it.
	template   lifecycle.Machine
	image      Image
	invitation Invitation
	mark       func(*corev1.Node)
	// failures counts the attempts at this work that have just failed.
	failures     int
	checkBackend func(context.Context) error
}

// outcome is what a job has found out.
type outcome struct {
	err error
	// power is empty unless the work has changed it.
	power lifecycle.Power
	// learn, if set, writes down the rest. It may be called again if the store fails.
	learn       func(m *lifecycle.Machine, vm *liveVM)
	unconfirmed error
}

// succeeded is the outcome of work that has something to write down only if it succeeds.
func succeeded(err error, learn func(*lifecycle.Machine, *liveVM)) outcome {
	if err != nil {
		return outcome{err: err}
	}
	return outcome{learn: learn}
}

func (p *Provider) newJob(work lifecycle.Work, m *lifecycle.Machine, o lifecycle.Observed) job {
	h := p.hostOf(m)
	j := job{Drivers: p.options.Drivers, host: h.driver, cluster: p.cluster, backend: h.backend, observed: o, group: p.groups[m.Group]}
	if !work.AtAPIServer() {
		p.guests.Expect(m.Name, config.Host{SSH: h.SSH, Command: h.Command, Network: m.Network})
	}
	switch vm := p.vm(m.Name); work {
	case lifecycle.Clone:
		j.template = *p.machines.template(m.Host, m.Recipe)
	case lifecycle.LoadImage:
		j.image = p.nextImage(m)
	case lifecycle.Join:
		j.invitation = *vm.invitation
	case lifecycle.Label:
		j.mark = p.missingMarks(m, p.instances.get(m.Instance), p.nodes[m.Name])
	case lifecycle.Confirm:
		j.failures = vm.doing.retry.failures
	case lifecycle.DeleteVM:
		j.checkBackend = func(ctx context.Context) error { return p.checkBackend(ctx, h, nil) }
	}
	return j
}

func (j *job) do(ctx context.Context, work lifecycle.Work) outcome {
	switch {
	case work.AtAPIServer():
		return j.atAPIServer(ctx, work)
	case work <= lifecycle.DeleteVM:
		return j.onHost(ctx, work)
	default:
		return j.inGuest(ctx, work)
	}
}

// settings are those of the group, as far as they cannot differ from the machine's.
func (j *job) settings() config.NodeGroup {
	settings := j.group.NodeGroup
	settings.Shape, settings.Network, settings.Join = j.machine.Shape, j.machine.Network, !j.machine.SelfJoining
	return settings
}
