package provider

import (
	"context"
	"errors"
	"maps"
	"slices"

	"multipass-autoscaler/internal/base/secret"
	"multipass-autoscaler/provider/lifecycle"
)

// mountChecks is how often a new node may lack a mount before its launch fails.
const mountChecks = 3

func (j *job) inGuest(ctx context.Context, work lifecycle.Work) outcome {
	name, endpoint := j.machine.Name, j.observed.Cluster.Endpoint
	switch work {
	case lifecycle.Install:
		return outcome{err: j.Bootstrap.Install(ctx, name, j.settings())}
	case lifecycle.Seal:
		return outcome{err: j.Bootstrap.Seal(ctx, name)}
	case lifecycle.LoadImage:
		return j.loadImage(ctx)
	case lifecycle.Tend:
		return succeeded(j.Bootstrap.Tend(ctx, name, !j.machine.SelfJoining), func(_ *lifecycle.Machine, vm *liveVM) { vm.done.Tend = true })
	case lifecycle.Prime:
		return succeeded(j.Bootstrap.Prime(ctx, name), func(_ *lifecycle.Machine, vm *liveVM) { vm.done.Prime = true })
	case lifecycle.Join:
		return succeeded(j.join(ctx), func(_ *lifecycle.Machine, vm *liveVM) { vm.done.Join, vm.done.Tend = true, true })
	case lifecycle.Confirm:
		return j.confirm(ctx)
	case lifecycle.Init:
		endpoint, err := j.Bootstrap.Init(ctx, name, j.machine.State == lifecycle.Leading)
		return succeeded(err, func(m *lifecycle.Machine, vm *liveVM) { m.Endpoint, vm.done.Init, vm.done.Tend = endpoint, true, true })
	case lifecycle.Follow:
		return succeeded(j.Bootstrap.Follow(ctx, name, endpoint), func(m *lifecycle.Machine, _ *liveVM) { m.Endpoint = endpoint })
	default:
		return outcome{err: j.Bootstrap.Reregister(ctx, name)}
	}
}

func (j *job) loadImage(ctx context.Context) outcome {
	var failure string
	if err := j.Bootstrap.LoadImage(ctx, j.machine.Name, j.image); errors.Is(ctx.Err(), context.Canceled) {
		return outcome{err: ctx.Err()}
	} else if err != nil && j.image.Digest == "" && j.hasLoaded(j.image.Name) {
		return outcome{err: err}
	} else if err != nil {
		failure = "loading " + j.image.Name + ": " + err.Error()
	}
	return outcome{learn: func(m *lifecycle.Machine, _ *liveVM) {
		m.Images = without(m.Images, func(key string) bool { return imageName(key) == j.image.Name })
		if j.image.Digest != "" {
			m.Images = with(m.Images, j.image.key(), failure)
		}
	}}
}

func (j *job) hasLoaded(image string) bool {
	for key, failure := range j.machine.Images {
		if imageName(key) == image && failure == "" {
			return true
		}
	}
	return false
}

func (j *job) join(ctx context.Context) error {
	if j.observed.Request.Rehearsed {
		return errors.New("kubeadm join failed (a rehearsed fault)")
	}
	err := j.Bootstrap.Join(ctx, j.machine.Name, j.group.Registration(j.machine.Instance, j.cluster.Reserved()), j.invitation, j.observed.Cluster.Endpoint)
	if err != nil {
		// The message goes into the store, the log and Events.
		return errors.New(secret.Set{string(j.invitation.Token)}.Replacer().Replace(err.Error()))
	}
	return nil
}

func (j *job) confirm(ctx context.Context) outcome {
	needs := Needs{Mounts: slices.Sorted(maps.Values(j.machine.Mounts)), Network: j.observed.Node.Unadmitted && !j.machine.SelfJoining}
	var err error
	if needs.Network {
		lookup, cancel := context.WithTimeout(ctx, j.observed.Timeouts.Answer())
		defer cancel()
		needs.DNS, err = j.cluster.DNSAddress(lookup)
	}
	if err == nil {
		err = j.Bootstrap.Confirm(ctx, j.machine.Name, needs)
	}
	switch {
	case err == nil, errors.Is(err, ErrUnconfirmed):
		return outcome{unconfirmed: err, learn: func(m *lifecycle.Machine, vm *liveVM) { m.MountErrors, vm.done.Confirm = nil, true }}
	case errors.Is(err, ErrMountFailed) && len(j.machine.MountErrors) == 0 && (!j.machine.State.Making() || j.failures >= mountChecks):
		return outcome{err: err, learn: func(m *lifecycle.Machine, _ *liveVM) { m.MountErrors = []string{err.Error()} }}
	default:
		return outcome{err: err}
	}
}
