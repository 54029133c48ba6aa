package scenario

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"multipass-autoscaler/proto/adminpb"
	"multipass-autoscaler/proto/externalgrpc"
)

// standIn is a decision that the scenario expects of the autoscaler. Where none runs and the
// user allows it, the step sends its call instead. It decides nothing: the script names the group and the number.
type standIn struct {
	inGroup
	adds  bool
	count int
}

func (s standIn) run(ctx context.Context, r *runner) error {
	if r.autoscalerRuns {
		r.step.Note = "left to the autoscaler"
		return r.awaitAutoscaler(ctx)
	}
	ctx, cancel := uninterrupted(ctx)
	defer cancel()
	if status, _ := r.status(ctx); status.GetAutoscalerRuns() { // The next call reports a failure.
		return unmet("an autoscaler has begun to call since the run began, so the scenario cannot stand in for it; run it again")
	}
	members, err := r.members(ctx, s.group())
	if err != nil || s.count == 0 {
		return err
	}
	if s.adds {
		r.step.Note = "no autoscaler runs: the scenario sent NodeGroupIncreaseSize over gRPC"
		return s.add(ctx, r, members)
	}
	r.step.Note = "no autoscaler runs: the scenario sent NodeGroupDeleteNodes over gRPC, and the provider drains"
	return s.remove(ctx, r, members)
}

// awaitAutoscaler returns at its next call. One that was killed a moment ago still seems to run.
func (r *runner) awaitAutoscaler(ctx context.Context) error {
	since := time.Now()
	return r.admin.Watch(ctx, func(status *adminpb.StatusResponse) (bool, error) {
		if !status.GetAutoscalerRuns() {
			return false, unmet("the autoscaler has stopped calling the provider")
		}
		return status.GetLastRefresh().AsTime().After(since), nil
	})
}

func (s standIn) add(ctx context.Context, r *runner, before []*adminpb.Instance) error {
	request := &externalgrpc.NodeGroupIncreaseSizeRequest{Id: s.group(), Delta: int32(s.count)}
	if _, err := r.cloudProvider.NodeGroupIncreaseSize(ctx, request); err != nil {
		return err
	}
	after, err := r.members(ctx, s.group())
	var added []string
	for _, instance := range after {
		if !slices.ContainsFunc(before, func(old *adminpb.Instance) bool { return old.Id == instance.Id }) {
			added = append(added, instance.Id)
		}
	}
	return errors.Join(err, r.removeLater(s.group(), len(before), added))
}

// remove takes failed instances first, as the autoscaler does, and then the newest. Like it, it spares
// the nodes with data, and does not see the held ones.
func (s standIn) remove(ctx context.Context, r *runner, members []*adminpb.Instance) error {
	members, held, err := r.expendable(ctx, slices.DeleteFunc(members, (*adminpb.Instance).GetHeld))
	if err != nil {
		return err
	}
	if len(members) < s.count {
		return errors.New(strings.Join(append([]string{fmt.Sprintf("found only %d", len(members))}, held...), "; "))
	}
	slices.SortStableFunc(members, func(a, b *adminpb.Instance) int {
		return cmp.Or(cmp.Compare(b.Failure.GetCode(), a.Failure.GetCode()), b.History[0].Time.AsTime().Compare(a.History[0].Time.AsTime()))
	})
	request := &externalgrpc.NodeGroupDeleteNodesRequest{Id: s.group()}
	for _, instance := range members[:s.count] {
		request.Nodes = append(request.Nodes, &externalgrpc.ExternalGrpcNode{ProviderID: instance.Id, Name: instance.Name})
	}
	_, err = r.cloudProvider.NodeGroupDeleteNodes(ctx, request)
	return err
}
