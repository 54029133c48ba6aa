package provider

import (
	"context"
	"errors"

	"multipass-autoscaler/provider/lifecycle"
	"multipass-autoscaler/provider/marks"
)

func (j *job) atAPIServer(ctx context.Context, work lifecycle.Work) outcome {
	name := j.machine.Name
	switch work {
	case lifecycle.Invite:
		invitation, err := j.cluster.Invite(ctx, name)
		return succeeded(err, func(_ *lifecycle.Machine, vm *liveVM) { vm.invitation = &invitation })
	case lifecycle.Revoke:
		return succeeded(j.cluster.Revoke(ctx, name), func(_ *lifecycle.Machine, vm *liveVM) { vm.invitation = nil })
	case lifecycle.Label:
		return outcome{err: j.cluster.EditNode(ctx, name, j.mark)}
	case lifecycle.Admit:
		return outcome{err: j.cluster.EditNode(ctx, name, marks.Admit)}
	case lifecycle.Hold:
		return outcome{err: j.cluster.EditNode(ctx, name, marks.Hold)}
	case lifecycle.Release:
		return outcome{err: j.cluster.EditNode(ctx, name, marks.Release)}
	case lifecycle.Strand:
		return outcome{err: j.cluster.EditNode(ctx, name, marks.Strand)}
	case lifecycle.DropNode:
		return outcome{err: j.cluster.DeleteNode(ctx, name)}
	case lifecycle.CheckNode:
		return j.checkNode(ctx)
	case lifecycle.DeleteNode:
		return outcome{err: errors.Join(j.cluster.DeleteNode(ctx, name), j.cluster.Revoke(ctx, name))}
	default:
		return outcome{err: j.drain(ctx, work)}
	}
}

func (j *job) checkNode(ctx context.Context) outcome {
	node, err := j.cluster.Node(ctx, j.machine.Name)
	check := lifecycle.NodeFails
	if marks.TakesPods(node) || marks.Ready(node) && !j.observed.Node.Ready {
		check = lifecycle.NodeWorks
	}
	return succeeded(err, func(_ *lifecycle.Machine, vm *liveVM) { vm.check = check })
}

// drain makes one short attempt, so that the status soon says what it waits for, and --force soon counts.
func (j *job) drain(ctx context.Context, work lifecycle.Work) error {
	attempt, cancel := context.WithTimeout(ctx, j.observed.Timeouts.Glance())
	defer cancel()
	if work != lifecycle.Drain {
		switch node, err := j.cluster.Node(attempt, j.machine.Name); {
		case err != nil && work == lifecycle.ForceDrain:
			return ctx.Err()
		case err != nil, !marks.Ready(node) && work == lifecycle.DrainIfReady:
			return err
		}
	}
	return j.cluster.Drain(attempt, j.machine.Name, work == lifecycle.ForceDrain)
}
