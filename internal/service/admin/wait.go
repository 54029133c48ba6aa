package admin

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"multipass-autoscaler/internal/base/terminal"
	"multipass-autoscaler/proto/adminpb"
	"multipass-autoscaler/provider"
	"multipass-autoscaler/provider/lifecycle"
)

// Goal is the state that a wait is for.
type Goal string

// The goals of a wait.
const (
	Ready   Goal = "Ready"
	Stopped Goal = "stopped"
	Deleted Goal = "deleted"
)

// Progress hears of each change in an instance that is waited for, as a line for a person.
type Progress func(line string)

// WaitForNode waits until an instance reaches a goal, and fails with the cause once it cannot.
func (c *Client) WaitForNode(ctx context.Context, instance *adminpb.Instance, goal Goal, progress Progress) error {
	w := waiter{}
	w.add(instance, goal)
	return c.Watch(ctx, func(status *adminpb.StatusResponse) (bool, error) { return w.see(status, progress) })
}

// WaitForGroup waits until what is under way in a group is done. The instances that Scale added
// must become Ready, even one that has failed and gone before the wait begins.
func (c *Client) WaitForGroup(ctx context.Context, group string, added []string, progress Progress) error {
	var w waiter
	return c.Watch(ctx, func(status *adminpb.StatusResponse) (bool, error) {
		if w == nil {
			w = groupWaiter(status, group, added)
		}
		return w.see(status, progress)
	})
}

func groupWaiter(status *adminpb.StatusResponse, group string, added []string) waiter {
	w := waiter{}
	for _, instance := range status.GetInstances() {
		if instance.GetGroup() != group {
			continue
		}
		phase := provider.Phase(instance.GetPhase())
		if phase == provider.Draining {
			w.add(instance, Deleted)
		} else if phase != provider.Stopped && !instance.GetHeld() && !isReady(instance) {
			w.add(instance, Ready)
		}
	}
	for _, id := range added {
		w.add(&adminpb.Instance{Id: id, Group: group}, Ready)
	}
	return w
}

// waiter holds the instances that have yet to reach their goal, by provider ID.
type waiter map[string]*awaited

type awaited struct {
	goal     Goal
	last     *adminpb.Instance
	lastLine string
}

func (w waiter) add(instance *adminpb.Instance, goal Goal) {
	w[instance.GetId()] = &awaited{goal: goal, last: instance}
}

func (w waiter) see(status *adminpb.StatusResponse, progress Progress) (done bool, err error) {
	instances := index(status.GetInstances(), (*adminpb.Instance).GetId)
	machines := machinesByName(status)
	for _, id := range slices.Sorted(maps.Keys(w)) {
		a, instance := w[id], instances[id]
		a.last = cmp.Or(instance, a.last)
		if a.reached(instance, machines[instance.GetName()]) {
			progress(fmt.Sprintf("%s: %s", NameOf(a.last), a.goal))
			delete(w, id)
			continue
		}
		if err := a.hopeless(instance, status); err != nil {
			return false, err
		}
		if line := describe(instance, machines[instance.GetName()], status.GetProblems()); line != a.lastLine {
			a.lastLine = line
			progress(line)
		}
	}
	return len(w) == 0, nil
}

// reached takes nil for an instance or a VM that is gone.
func (a *awaited) reached(instance *adminpb.Instance, machine *adminpb.Machine) bool {
	switch a.goal {
	case Ready:
		return isReady(instance) && machine.GetPower() == string(lifecycle.PowerRunning)
	case Stopped:
		return instance.GetPhase() == string(provider.Stopped) && machine.GetPower() == string(lifecycle.PowerStopped)
	default:
		return instance == nil
	}
}

func isReady(instance *adminpb.Instance) bool {
	return instance.GetPhase() == string(provider.Running) && instance.GetReady() && !instance.GetHeld()
}

func (a *awaited) hopeless(instance *adminpb.Instance, status *adminpb.StatusResponse) error {
	switch {
	case a.goal == Deleted:
		return nil
	case instance.GetFailure() != nil:
		return fmt.Errorf("%s failed: %s", NameOf(instance), terminal.Printable(instance.GetFailure().GetMessage()))
	case a.goal == Ready && instance.GetObstacle() != "":
		return fmt.Errorf("%s is held: %s", NameOf(instance), terminal.Printable(instance.GetObstacle()))
	case instance != nil && instance.GetPhase() != string(provider.Draining):
		return nil
	}
	err := fmt.Errorf("%s was removed before it was %s", NameOf(a.last), a.goal)
	if group := FindGroup(status, a.last.GetGroup()); a.goal == Ready && group.GetLastError() != "" {
		return fmt.Errorf("%w; the group's last error is: %s", err, terminal.Printable(group.GetLastError()))
	}
	return err
}

// describe includes the host's problems, as they are the likeliest reason for a long wait.
func describe(instance *adminpb.Instance, machine *adminpb.Machine, problems []string) string {
	notes := slices.Concat([]string{cmp.Or(noteOn(instance, machine), phase(instance))}, instance.GetErrors(), problems)
	return NameOf(instance) + ": " + oneLine(strings.Join(withoutEmpty(notes), "; "))
}
