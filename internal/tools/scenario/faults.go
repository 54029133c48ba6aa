package scenario

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"multipass-autoscaler/internal/service/admin"
	"multipass-autoscaler/proto/adminpb"
	"multipass-autoscaler/provider"
)

type addFault struct {
	admin.Fault
	// under has a preemption take the node of the first pod of a class, as nodes have no names that a file could know.
	under string
}

func (a addFault) group() string { return a.Group }

func (a addFault) run(ctx context.Context, r *runner) error {
	before, err := r.members(ctx, a.Group)
	if err == nil && a.under != "" {
		a.Node, err = r.nodeUnder(ctx, selection{kind: podKind, class: a.under, group: a.Group})
	}
	if err != nil {
		return err
	}
	request, cancel := uninterrupted(ctx)
	defer cancel()
	a.OwnPods = r.owner.selector()
	added, err := r.admin.StartFault(request, a.Fault)
	if err != nil || a.Kind != string(provider.FaultPreempt) {
		return err
	}
	if a.Count <= 1 && a.Lasts == 0 {
		r.preemptions = append(r.preemptions, added.GetId())
	}
	if a.Notice > 0 {
		return nil
	}
	return r.awaitLoss(ctx, a.Group, before)
}

// checkPreemptions fails a run whose pods were never put to the test.
func (r *runner) checkPreemptions(ctx context.Context) error {
	status, err := r.status(ctx)
	for _, fault := range status.GetFaults() {
		if slices.Contains(r.preemptions, fault.Id) {
			return unmet("the preemption in group " + fault.Group + " has found no node to take")
		}
	}
	return err
}

func (r *runner) nodeUnder(ctx context.Context, pods selection) (string, error) {
	found := r.newTally(pods)
	if _, _, err := found.list(ctx); err != nil {
		return "", err
	}
	for _, name := range slices.Sorted(maps.Keys(found.states)) {
		for node, own := range found.pods {
			if own[name] != nil && slices.Contains(found.states[name], ready) {
				return node, nil
			}
		}
	}
	return "", unmet(fmt.Sprintf("found no Ready %s pod in group %s", pods.class, pods.group))
}

// awaitLoss returns once the preempted nodes are gone. Until then, the next step would find their pods running.
func (r *runner) awaitLoss(ctx context.Context, group string, before []*adminpb.Instance) error {
	ctx, cancel := context.WithTimeout(ctx, cleanupTimeout)
	defer cancel()
	after, err := r.members(ctx, group)
	for _, instance := range before {
		spared := slices.ContainsFunc(after, func(member *adminpb.Instance) bool { return member.Id == instance.Id })
		if err == nil && !spared && instance.Phase == string(provider.Running) {
			r.step.Note = "took " + instance.Name
			err = r.admin.WaitForNode(ctx, instance, admin.Deleted, func(string) {})
		}
	}
	return err
}

type clearFaults struct{ inGroup }

func (c clearFaults) run(ctx context.Context, r *runner) error {
	err := r.clearFaults(ctx, c.group())
	r.mended[c.group()] = time.Now()
	return err
}

// clearFaults ends the faults that the run gave a group, or all groups for "".
func (f *footprint) clearFaults(ctx context.Context, group string) error {
	status, err := f.status(ctx)
	for _, fault := range status.GetFaults() {
		if err == nil && fault.OwnPods == f.owner.selector() && (group == "" || fault.Group == group) {
			_, err = f.admin.ClearFaults(ctx, &adminpb.ClearFaultsRequest{Id: fault.Id})
		}
	}
	return err
}

// assertFailing needs a group's latest launch to have failed.
type assertFailing struct {
	inGroup
	within time.Duration
}

func (a assertFailing) run(ctx context.Context, r *runner) error {
	return timing{within: a.within, speed: r.speed}.expectCount(ctx, some, func(ctx context.Context) (int, string, error) {
		status, err := r.status(ctx)
		if r.step.Note = r.failureOf(status, a.group()); r.step.Note != "" {
			return 1, "", err
		}
		return 0, "no launch that has failed in this run, for a cause that still holds", err
	})
}

// freshFailure is how long a failure holds by itself. The autoscaler clears a failed instance away at once.
const freshFailure = 10 * time.Second

// failureOf gives a group's last error only if it is of this run, and its cause may still be there.
func (r *runner) failureOf(status *adminpb.StatusResponse, name string) string {
	group := admin.FindGroup(status, name)
	at := group.GetLastErrorTime().AsTime()
	holds := time.Since(at) < freshFailure ||
		slices.ContainsFunc(status.GetInstances(), func(in *adminpb.Instance) bool { return in.Group == name && in.Failure != nil }) ||
		slices.ContainsFunc(status.GetFaults(), func(fault *adminpb.Fault) bool {
			return fault.Group == name && (fault.Kind == string(provider.FaultCapacity) || fault.Kind == string(provider.FaultJoin))
		})
	if !holds || at.Before(r.started) || at.Before(r.mended[name]) {
		return ""
	}
	return group.GetLastError()
}
