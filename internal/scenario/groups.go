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
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"multipass-autoscaler/proto/adminpb"
	"multipass-autoscaler/provider"
)

// groupAction is an action that needs the provider.
type groupAction interface{ group() string }

type inGroup string

func (g inGroup) group() string { return string(g) }

// checkGroups reports every step that names a group which the provider lacks.
func (s *Scenario) checkGroups(groups []string) error {
	var problems []error
	for _, step := range s.steps {
		switch a, needsProvider := step.action.(groupAction); {
		case !needsProvider || slices.Contains(groups, a.group()):
		case len(groups) == 0:
			problems = append(problems, s.stepError(step, errors.New("no provider runs for this cluster: start one, or pass --sandbox")))
		default:
			problems = append(problems, s.stepError(step, fmt.Errorf("expected one of the node groups %s; does it need another --config?", strings.Join(groups, ", "))))
		}
	}
	return errors.Join(problems...)
}

func (r *runner) status(ctx context.Context) (*adminpb.StatusResponse, error) {
	return r.target.Admin.Status(ctx, &adminpb.StatusRequest{})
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

func (s scaleGroup) run(ctx context.Context, r *runner) (string, error) {
	ctx, cancel := uninterrupted(ctx)
	defer cancel()
	scaled, err := r.target.Admin.Scale(ctx, &adminpb.ScaleRequest{Group: s.group(), Size: new(int32(s.size)), Force: s.force})
	if err == nil {
		r.removeLater(s.group(), int(scaled.From), scaled.Added)
	}
	return "", err
}

// removeLater has the clean-up delete the instances that a step added, as long as their group is
// larger than the scenario found it.
func (r *runner) removeLater(group string, sizeBefore int, added []string) {
	if _, known := r.firstSizes[group]; !known {
		r.firstSizes[group] = sizeBefore
	}
	r.onCleanup(func(ctx context.Context) error {
		members, err := r.members(ctx, group)
		surplus := len(members) - r.firstSizes[group]
		for _, instance := range members {
			if surplus > 0 && slices.Contains(added, instance.Id) {
				// The provider may have removed a failed one meanwhile.
				if _, failure := r.target.Admin.DeleteNode(ctx, &adminpb.DeleteNodeRequest{Name: instance.Id}); grpcstatus.Code(failure) != codes.NotFound {
					err = errors.Join(err, failure)
				}
				surplus--
			}
		}
		return err
	})
}

type addFault struct {
	inGroup
	kind         string
	count        int
	delay, lasts time.Duration
}

func (a addFault) run(ctx context.Context, r *runner) (string, error) {
	fault := &adminpb.Fault{Group: a.group(), Kind: a.kind, Count: int32(a.count)}
	if a.delay > 0 {
		fault.Delay = durationpb.New(a.delay)
	}
	if a.lasts > 0 {
		fault.Until = timestamppb.New(time.Now().Add(a.lasts))
	}
	ctx, cancel := uninterrupted(ctx)
	defer cancel()
	added, err := r.target.Admin.AddFault(ctx, &adminpb.AddFaultRequest{Fault: fault})
	if err == nil {
		r.faults = append(r.faults, added.Fault)
	}
	return "", err
}

type clearFaults struct{ inGroup }

func (c clearFaults) run(ctx context.Context, r *runner) (string, error) {
	return "", r.clearFaults(ctx, c.group())
}

// clearFaults ends the faults that the scenario gave a group, or all groups for "".
func (r *runner) clearFaults(ctx context.Context, group string) error {
	for _, fault := range r.faults {
		if group != "" && fault.Group != group {
			continue
		}
		if _, err := r.target.Admin.ClearFaults(ctx, &adminpb.ClearFaultsRequest{Id: fault.Id}); err != nil {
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

func (a assertFailing) run(ctx context.Context, r *runner) (string, error) {
	patience, cancel := context.WithTimeout(ctx, a.within)
	defer cancel()
	var cause string
	err := r.followStatus(ctx, patience, func(status *adminpb.StatusResponse) bool {
		for _, group := range status.Groups {
			if group.Name == a.group() {
				cause = group.LastError
			}
		}
		return cause != ""
	})
	if err == nil && cause == "" {
		err = errors.New("found no failed launch")
	}
	return cause, err
}

// followStatus shows done each status until it is content, and a last one when patience ends.
func (r *runner) followStatus(ctx, patience context.Context, done func(*adminpb.StatusResponse) bool) error {
	if r.target.Admin.Watch(patience, func(status *adminpb.StatusResponse) (bool, error) { return done(status), nil }) == nil {
		return nil
	}
	status, err := r.status(ctx)
	if err == nil {
		done(status)
	}
	return err
}
