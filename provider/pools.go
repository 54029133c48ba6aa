package provider

import (
	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/provider/blueprint"
	"multipass-autoscaler/provider/capacity"
	"multipass-autoscaler/provider/lifecycle"
)

// suspendStrikes is how often in a row a VM may fail to suspend or to wake before standby.asleep means stopped.
const suspendStrikes = 2

func (f *fleet) fillPools(hosts capacity.Hosts) {
	for _, configured := range f.config.NodeGroups {
		group := f.groups[configured.Name]
		wanted := f.standbyWanted(configured)
		f.planTemplate(hosts, group, capacity.Share{CPUs: group.CPUs, Memory: group.Memory})
		f.fillPool(hosts, group, lifecycle.GoalRun, wanted.Running)
		f.fillPool(hosts, group, lifecycle.GoalSuspend, wanted.Suspended)
		f.fillPool(hosts, group, lifecycle.GoalStop, wanted.Stopped)
	}
}

func (f *fleet) fillPool(hosts capacity.Hosts, group *blueprint.Group, goal lifecycle.Goal, size int) {
	missing, surplus := hosts.Balance(capacity.Pool{Group: group.Name, Way: string(goal)}, size)
	for _, spare := range surplus {
		f.setGoal(f.machines.get(spare.Name), lifecycle.GoalRemove)
	}
	if !group.Join || f.backoffs.waits(source{lifecycle.RoleStandby, group.Name}, f.clock.now) {
		return
	}
	for range missing {
		if host, fits := hosts.Reserve(footprint(group.Shape, goal)); fits {
			f.plan(lifecycle.RoleStandby, goal, group.Spec(host))
		}
	}
}

// standbyWanted divides a group's Asleep between Suspended and Stopped. A VM that is stopped already stays until it is used.
func (f *fleet) standbyWanted(group config.NodeGroup) config.Standby {
	wanted := group.Standby
	stopped := wanted.Asleep
	if stopped > 0 && f.listing.backend.SuspendsWell && f.suspendFailures < suspendStrikes {
		stopped = min(stopped, max(f.stoppedStandby(group.Name)-wanted.Stopped, 0))
	}
	return config.Standby{Running: wanted.Running, Suspended: wanted.Suspended + wanted.Asleep - stopped, Stopped: wanted.Stopped + stopped}
}

func (f *fleet) stoppedStandby(group string) (count int) {
	for _, m := range f.machines.rows {
		if m.Role == lifecycle.RoleStandby && m.Goal == lifecycle.GoalStop && m.Group == group {
			count++
		}
	}
	return count
}

// judgeSuspension learns from the end of a step whether this host's VMs can wait suspended.
func (f *fleet) judgeSuspension(m *lifecycle.Machine, work lifecycle.Work, err error) {
	switch {
	case work != lifecycle.Suspend && work != lifecycle.Resume:
	case err != nil:
		if f.suspendFailures++; f.suspendFailures == suspendStrikes {
			f.warn(m, "SuspendFailed", "standby VMs that are to be asleep are stopped from now on: "+err.Error())
		}
	case work == lifecycle.Suspend:
		delete(f.backoffs, source{lifecycle.RoleStandby, m.Group})
	case f.suspendFailures < suspendStrikes:
		f.suspendFailures = 0
	}
}
