package scenario

import (
	"context"
	"fmt"
	"slices"

	"multipass-autoscaler/proto/adminpb"
	"multipass-autoscaler/provider"
)

// groupAction is an action that needs the provider.
type groupAction interface{ group() string }

type inGroup string

func (g inGroup) group() string { return string(g) }

// status is empty if no provider runs.
func (t *Target) status(ctx context.Context) (*adminpb.StatusResponse, error) {
	if t.admin == nil {
		return &adminpb.StatusResponse{}, nil
	}
	return t.admin.Status(ctx, &adminpb.StatusRequest{})
}

// members returns the instances that count toward a group's size.
func (t *Target) members(ctx context.Context, group string) ([]*adminpb.Instance, error) {
	status, err := t.status(ctx)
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
	if err != nil {
		return err
	}
	return r.removeLater(s.group(), int(scaled.From), scaled.Added)
}

// expendable leaves out the instances that hold data which the scenario did not make, and describes those.
func (f *footprint) expendable(ctx context.Context, instances []*adminpb.Instance) (free []*adminpb.Instance, held []string, err error) {
	data, err := f.admin.LocalData(ctx, &adminpb.LocalDataRequest{OwnPods: f.owner.selector()})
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

// removeLater has the clean-up delete the instances that a step added.
func (r *runner) removeLater(group string, sizeBefore int, added []string) error {
	if _, known := r.firstSizes[group]; !known {
		r.firstSizes[group] = sizeBefore
	}
	if len(added) == 0 {
		return nil
	}
	return r.journal.note(change{Grown: &growth{group, r.firstSizes[group], added}})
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
