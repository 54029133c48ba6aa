package scenario

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	grpcstatus "google.golang.org/grpc/status"

	"multipass-autoscaler/internal/service/admin"
	"multipass-autoscaler/proto/adminpb"
	"multipass-autoscaler/provider"
)

// groupAction is an action that needs the provider.
type groupAction interface{ group() string }

type inGroup string

func (g inGroup) group() string { return string(g) }

// checkGroups reports every step that names a group which the provider lacks.
func (s *Scenario) checkGroups(status *adminpb.StatusResponse) error {
	var groups []string
	for _, group := range status.Groups {
		groups = append(groups, group.Name)
	}
	problem := fmt.Errorf("expected one of the node groups %s; does it need another --config?", strings.Join(groups, ", "))
	if len(groups) == 0 {
		problem = errors.New("no provider runs for this cluster: start one, or pass --sandbox")
	}
	var problems []error
	for _, step := range s.steps {
		if a, needsProvider := step.action.(groupAction); needsProvider && !slices.Contains(groups, a.group()) {
			problems = append(problems, s.stepError(step, problem))
		}
	}
	return joinProblems(problems)
}

// status is empty if no provider runs.
func (r *runner) status(ctx context.Context) (*adminpb.StatusResponse, error) {
	if r.admin == nil {
		return &adminpb.StatusResponse{}, nil
	}
	return r.admin.Status(ctx, &adminpb.StatusRequest{})
}

// members returns the instances that count toward a group's size.
func (r *runner) members(ctx context.Context, group string) ([]*adminpb.Instance, error) {
	status, err := r.status(ctx)
	return slices.DeleteFunc(status.GetInstances(), func(instance *adminpb.Instance) bool {
		return instance.Group != group || instance.Phase == string(provider.Draining)
	}), err
}

type scaleGroup struct {
	inGroup
	size  int
	force bool
}

func (s scaleGroup) run(ctx context.Context, r *runner) error {
	ctx, cancel := uninterrupted(ctx)
	defer cancel()
	scaled, err := r.admin.Scale(ctx, &adminpb.ScaleRequest{Group: s.group(), Size: new(int32(s.size)), Force: s.force, OwnPods: r.owner.selector()})
	if err == nil {
		r.removeLater(s.group(), int(scaled.From), scaled.Added)
	}
	return err
}

// expendable leaves out the instances that hold data which the scenario did not make, and describes those.
func (r *runner) expendable(ctx context.Context, instances []*adminpb.Instance) (free []*adminpb.Instance, held []string, err error) {
	data, err := r.admin.LocalData(ctx, &adminpb.LocalDataRequest{OwnPods: r.owner.selector()})
	if err != nil {
		return nil, nil, err
	}
	for _, instance := range instances {
		if holders, holds := data.Nodes[instance.Id]; holds {
			held = append(held, fmt.Sprintf("%s holds the local data of %s", instance.Name, holders))
		} else {
			free = append(free, instance)
		}
	}
	return free, held, nil
}

// removeLater has the clean-up delete the instances that a step added, as long as their group is
// larger than the scenario found it.
func (r *runner) removeLater(group string, sizeBefore int, added []string) {
	if _, known := r.firstSizes[group]; !known {
		r.firstSizes[group] = sizeBefore
	}
	r.onCleanup(func(ctx context.Context) error { return r.removeAdded(ctx, group, added) })
}

func (r *runner) removeAdded(ctx context.Context, group string, added []string) error {
	members, err := r.members(ctx, group)
	surplus := len(members) - r.firstSizes[group]
	members = slices.DeleteFunc(members, func(instance *adminpb.Instance) bool { return !slices.Contains(added, instance.Id) })
	if err != nil || surplus <= 0 || len(members) == 0 {
		return err
	}
	free, held, err := r.expendable(ctx, members)
	for _, instance := range free[:min(surplus, len(free))] {
		// The provider may have removed a failed one meanwhile.
		if _, failure := r.admin.DeleteNode(ctx, &adminpb.DeleteNodeRequest{Name: instance.Id}); grpcstatus.Code(failure) != codes.NotFound {
			err = errors.Join(err, failure)
		}
	}
	if len(free) < surplus && len(held) > 0 {
		fmt.Fprintf(r.Progress, "Nodes that the scenario added stay: %s\n", strings.Join(held, "; "))
	}
	return err
}

type addFault admin.Fault

func (a addFault) group() string { return a.Group }

func (a addFault) run(ctx context.Context, r *runner) error {
	ctx, cancel := uninterrupted(ctx)
	defer cancel()
	a.OwnPods = r.owner.selector()
	added, err := r.admin.StartFault(ctx, admin.Fault(a))
	if err == nil {
		r.faults = append(r.faults, added)
	}
	return err
}

type clearFaults struct{ inGroup }

func (c clearFaults) run(ctx context.Context, r *runner) error {
	return r.clearFaults(ctx, c.group())
}

// clearFaults ends the faults that the scenario gave a group, or all groups for "".
func (r *runner) clearFaults(ctx context.Context, group string) error {
	for _, fault := range r.faults {
		if group != "" && fault.Group != group {
			continue
		}
		if _, err := r.admin.ClearFaults(ctx, &adminpb.ClearFaultsRequest{Id: fault.Id}); err != nil {
			return err
		}
	}
	return nil
}

// assertFailing needs a group's latest launch to have failed.
type assertFailing struct {
	inGroup
	within time.Duration
}

func (a assertFailing) run(ctx context.Context, r *runner) error {
	patience, cancel := context.WithTimeout(ctx, a.within)
	defer cancel()
	err := r.followStatus(ctx, patience, func(status *adminpb.StatusResponse) bool {
		r.step.Note = admin.FindGroup(status, a.group()).GetLastError()
		return r.step.Note != ""
	})
	if err == nil && r.step.Note == "" {
		return errors.New("found no failed launch")
	}
	return err
}

// followStatus shows done each status until it is content, and a last one when patience ends.
func (r *runner) followStatus(ctx, patience context.Context, done func(*adminpb.StatusResponse) bool) error {
	if r.admin.Watch(patience, func(status *adminpb.StatusResponse) (bool, error) { return done(status), nil }) == nil {
		return nil
	}
	status, err := r.status(ctx)
	if err == nil {
		done(status)
	}
	return err
}
