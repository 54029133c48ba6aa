package provider

import (
	"errors"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/provider/blueprint"
	"multipass-autoscaler/provider/capacity"
	"multipass-autoscaler/provider/lifecycle"
)

// suspendStrikes is how often in a row a VM may fail to suspend or to wake before standby.asleep means stopped.
const suspendStrikes = 2

// fillPools gives a host the standby VMs of each group that it serves.
func (f *fleet) fillPools(h *host, room *capacity.Host) {
	for _, configured := range f.config.NodeGroups {
		if group := f.groups[configured.Name]; h.serves[group.Name] {
			wanted := h.standbyWanted(room, configured)
			f.planTemplate(h, room, group, capacity.Share{CPUs: group.CPUs, Memory: group.Memory})
			f.fillPool(h, room, group, lifecycle.GoalRun, wanted.Running)
			f.fillPool(h, room, group, lifecycle.GoalSuspend, wanted.Suspended)
			f.fillPool(h, room, group, lifecycle.GoalStop, wanted.Stopped)
		}
	}
}

func (f *fleet) fillPool(h *host, room *capacity.Host, group *blueprint.Group, goal lifecycle.Goal, size int) {
	members := room.Members(capacity.Pool{Group: group.Name, Way: string(goal)})
	for _, surplus := range members[min(size, len(members)):] {
		f.setGoal(f.machines.get(surplus.Name), lifecycle.GoalRemove)
	}
	if !group.Join || f.backoffs.waits(standbyOf(h.ID(), group.Name), f.clock.now) {
		return
	}
	for range size - len(members) {
		if room.Reserve(footprint(group.Shape, goal)) {
			f.plan(lifecycle.RoleStandby, goal, group.Spec(h.Host))
		}
	}
}

// standbyWanted divides a group's Asleep between Suspended and Stopped. A VM that is stopped already stays until it is used.
func (h *host) standbyWanted(room *capacity.Host, group config.NodeGroup) config.Standby {
	wanted := group.Standby
	stopped := wanted.Asleep
	if stopped > 0 && h.backend.SuspendsWell && h.suspendFailures < suspendStrikes {
		stopped = min(stopped, max(len(room.Members(capacity.Pool{Group: group.Name, Way: string(lifecycle.GoalStop)}))-wanted.Stopped, 0))
	}
	return config.Standby{Running: wanted.Running, Suspended: wanted.Suspended + wanted.Asleep - stopped, Stopped: wanted.Stopped + stopped}
}

// judgeSuspension learns from the end of a step whether a host's VMs can wait suspended.
func (f *fleet) judgeSuspension(m *lifecycle.Machine, work lifecycle.Work, err error) {
	switch h := f.hostOf(m); {
	case work != lifecycle.Suspend && work != lifecycle.Resume, errors.Is(err, ErrUnreachable):
	case err != nil:
		if h.suspendFailures++; h.suspendFailures == suspendStrikes {
			f.warn(m, "SuspendFailed", "standby VMs that are to be asleep are stopped from now on: "+err.Error())
		}
	case work == lifecycle.Suspend:
		delete(f.backoffs, standbyOf(m.Host, m.Group))
	case h.suspendFailures < suspendStrikes:
		h.suspendFailures = 0
	}
}
