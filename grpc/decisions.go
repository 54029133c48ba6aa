package grpc

import (
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"multipass-autoscaler/proto/adminpb"
)

// maxDecisions bounds the memory of a provider that runs for months.
const maxDecisions = 10_000

// decisions holds the latest changes that the autoscaler has asked for, oldest first.
type decisions []*adminpb.Decision

func (d *decisions) add(group string, delta int) {
	*d = append((*d)[max(0, len(*d)-maxDecisions+1):], &adminpb.Decision{Time: timestamppb.Now(), Group: group, Delta: int32(delta)})
}

// noteDecision takes a negative number for nodes that go.
func (a *Activity) noteDecision(group string, delta int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.decisions.add(group, delta)
	if delta > 0 {
		a.calls.Added[group] = time.Now()
	} else {
		a.calls.Removed[group] = time.Now()
	}
}

func (a *admin) Autoscaler(ctx context.Context, _ *adminpb.AutoscalerRequest) (*adminpb.AutoscalerResponse, error) {
	release, flags := a.host.DescribeAutoscaler(ctx)
	a.activity.mu.Lock()
	defer a.activity.mu.Unlock()
	return &adminpb.AutoscalerResponse{
		Release: ValidText(release), Flags: convertAll(flags, ValidText), Loops: a.activity.loops, Decisions: slices.Clone(a.activity.decisions),
	}, nil
}
