package grpc

import (
	"context"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"
	corev1 "k8s.io/api/core/v1"

	pb "multipass-autoscaler/proto/externalgrpc"
	"multipass-autoscaler/provider/marks"
)

func (c *cloudProvider) PricingNodePrice(_ context.Context, request *pb.PricingNodePriceRequest) (*pb.PricingNodePriceResponse, error) {
	hours, err := hoursIn(request)
	if err != nil {
		return nil, err
	}
	node := request.GetNode()
	if node == nil {
		return nil, status.Error(codes.InvalidArgument, "the request has no node")
	}
	group, ours := c.provider.GroupOf(node.GetProviderID())
	if !ours {
		// The autoscaler prices copies of templates, which only their label gives away.
		group, err = c.provider.CloudGroup(node.GetLabels()[marks.GroupLabel])
		ours = err == nil
	}
	if !ours {
		return &pb.PricingNodePriceResponse{}, nil
	}
	return &pb.PricingNodePriceResponse{Price: hours * c.prices.node(group.Settings)}, nil
}

func (c *cloudProvider) PricingPodPrice(_ context.Context, request *pb.PricingPodPriceRequest) (*pb.PricingPodPriceResponse, error) {
	hours, err := hoursIn(request)
	if err != nil {
		return nil, err
	}
	encoded := request.GetPodBytes()
	if len(encoded) == 0 {
		encoded = request.GetPod()
	}
	if len(encoded) == 0 {
		return nil, status.Error(codes.InvalidArgument, "the request has no pod")
	}
	var pod corev1.Pod
	if err := pod.Unmarshal(encoded); err != nil {
		return nil, status.Errorf(codes.InvalidArgument, "the pod is not a core/v1 Pod in protobuf: %v", err)
	}
	return &pb.PricingPodPriceResponse{Price: hours * c.prices.pod(&pod)}, nil
}

// period is the part that the two pricing requests share.
type period interface {
	GetStartTime() *pb.KubernetesTime
	GetEndTime() *pb.KubernetesTime
	GetStartTimestamp() *timestamppb.Timestamp
	GetEndTimestamp() *timestamppb.Timestamp
}

// hoursIn takes a request with no period to ask for an hour.
func hoursIn(p period) (float64, error) {
	start, end := instant(p.GetStartTimestamp(), p.GetStartTime()), instant(p.GetEndTimestamp(), p.GetEndTime())
	switch {
	case start.IsZero() && end.IsZero():
		return 1, nil
	case start.IsZero() || end.Before(start):
		return 0, status.Error(codes.InvalidArgument, "the period needs a start, and an end that is not before it")
	}
	return end.Sub(start).Hours(), nil
}

func instant(current *timestamppb.Timestamp, old *pb.KubernetesTime) time.Time {
	switch {
	case current != nil:
		return current.AsTime()
	case old != nil:
		return time.Unix(old.GetSeconds(), int64(old.GetNanos()))
	}
	return time.Time{}
}
