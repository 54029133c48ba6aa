package grpc

import (
	"context"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"

	pb "multipass-autoscaler/proto/externalgrpc"
	"multipass-autoscaler/provider"
)

// scaler is the provider as the autoscaler sees it. Every method answers from memory.
type scaler interface {
	Groups() []provider.Group
	CloudGroups() []provider.CloudGroup
	CloudGroup(id string) (provider.CloudGroup, error)
	GroupOf(providerID string) (provider.CloudGroup, bool)
	Instances(group string) ([]provider.InstanceState, error)
	Template(group string) (*corev1.Node, error)
	Increase(group string, delta int) error
	DecreaseTarget(group string, delta int) error
	DeleteInstances(group string, providerIDs []string) error
}

type cloudProvider struct {
	pb.UnimplementedCloudProviderServer
	provider scaler
	activity *Activity
	prices   priceList

	templates templateCache
}

func (c *cloudProvider) Refresh(ctx context.Context, _ *pb.RefreshRequest) (*pb.RefreshResponse, error) {
	c.activity.noteRefresh(ctx)
	return &pb.RefreshResponse{}, nil
}

// Cleanup is sent whenever the autoscaler ends, so it must touch no VM.
func (c *cloudProvider) Cleanup(context.Context, *pb.CleanupRequest) (*pb.CleanupResponse, error) {
	c.activity.note(func(calls *Calls) { calls.Ended = true })
	return &pb.CleanupResponse{}, nil
}

// GPULabel names the label whose value is the type of GPU in --gpu-total. The autoscaler takes a node that has the
// label and no GPU for one that is not Ready.
func (c *cloudProvider) GPULabel(context.Context, *pb.GPULabelRequest) (*pb.GPULabelResponse, error) {
	for _, label := range []string{"cloud.google.com/gke-accelerator", "k8s.amazonaws.com/accelerator", "accelerator"} {
		labelled := slices.DeleteFunc(slices.Clone(c.provider.Groups()), func(g provider.Group) bool { return g.Labels[label] == "" })
		if len(labelled) > 0 && !slices.ContainsFunc(labelled, func(g provider.Group) bool { return g.Resources.GPU() == "" }) {
			return &pb.GPULabelResponse{Label: label}, nil
		}
	}
	return &pb.GPULabelResponse{}, nil
}

func (*cloudProvider) GetAvailableGPUTypes(context.Context, *pb.GetAvailableGPUTypesRequest) (*pb.GetAvailableGPUTypesResponse, error) {
	return &pb.GetAvailableGPUTypesResponse{}, nil
}

func (c *cloudProvider) NodeGroups(context.Context, *pb.NodeGroupsRequest) (*pb.NodeGroupsResponse, error) {
	return &pb.NodeGroupsResponse{NodeGroups: convertAll(c.provider.CloudGroups(), nodeGroup)}, nil
}

// NodeGroupForNode never fails: an error for the control plane's Node blocks every scale-up.
func (c *cloudProvider) NodeGroupForNode(_ context.Context, request *pb.NodeGroupForNodeRequest) (*pb.NodeGroupForNodeResponse, error) {
	group, ours := c.provider.GroupOf(request.GetNode().GetProviderID())
	if !ours || hiddenWhileStarting(group, request.GetNode()) {
		return &pb.NodeGroupForNodeResponse{}, nil
	}
	return &pb.NodeGroupForNodeResponse{NodeGroup: nodeGroup(group)}, nil
}

func nodeGroup(group provider.CloudGroup) *pb.NodeGroup {
	return &pb.NodeGroup{Id: group.ID, MinSize: int32(group.Min), MaxSize: int32(group.Max), Debug: group.ID}
}

func (c *cloudProvider) NodeGroupTargetSize(_ context.Context, request *pb.NodeGroupTargetSizeRequest) (*pb.NodeGroupTargetSizeResponse, error) {
	group, err := c.provider.CloudGroup(request.GetId())
	return &pb.NodeGroupTargetSizeResponse{TargetSize: int32(group.Target)}, StatusError(err)
}

func (c *cloudProvider) NodeGroupNodes(_ context.Context, request *pb.NodeGroupNodesRequest) (*pb.NodeGroupNodesResponse, error) {
	instances, err := c.provider.Instances(request.GetId())
	return &pb.NodeGroupNodesResponse{Instances: convertAll(instances, cloudInstance)}, StatusError(err)
}

func (c *cloudProvider) NodeGroupTemplateNodeInfo(_ context.Context, request *pb.NodeGroupTemplateNodeInfoRequest) (*pb.NodeGroupTemplateNodeInfoResponse, error) {
	node, err := c.provider.Template(request.GetId())
	if err != nil {
		return nil, StatusError(err)
	}
	encoded, err := c.templates.encode(request.GetId(), node)
	return &pb.NodeGroupTemplateNodeInfoResponse{NodeInfo: encoded, NodeBytes: encoded}, StatusError(err)
}

func (c *cloudProvider) NodeGroupIncreaseSize(_ context.Context, request *pb.NodeGroupIncreaseSizeRequest) (*pb.NodeGroupIncreaseSizeResponse, error) {
	err := c.provider.Increase(request.GetId(), int(request.GetDelta()))
	if err == nil {
		c.activity.noteDecision(request.GetId(), int(request.GetDelta()))
	}
	return &pb.NodeGroupIncreaseSizeResponse{}, StatusError(err)
}

func (c *cloudProvider) NodeGroupDecreaseTargetSize(_ context.Context, request *pb.NodeGroupDecreaseTargetSizeRequest) (*pb.NodeGroupDecreaseTargetSizeResponse, error) {
	err := c.provider.DecreaseTarget(request.GetId(), int(request.GetDelta()))
	return &pb.NodeGroupDecreaseTargetSizeResponse{}, StatusError(err)
}

func (c *cloudProvider) NodeGroupDeleteNodes(_ context.Context, request *pb.NodeGroupDeleteNodesRequest) (*pb.NodeGroupDeleteNodesResponse, error) {
	ids := convertAll(request.GetNodes(), (*pb.ExternalGrpcNode).GetProviderID)
	if slices.Contains(ids, "") {
		// It would pass for an instance that is gone already, and the caller would see success.
		return nil, status.Error(codes.InvalidArgument, "every node needs its providerID, which NodeGroupNodes lists")
	}
	err := c.provider.DeleteInstances(request.GetId(), ids)
	// An instance that never became a node is sent with no labels, and clearing it away starts no cool-down.
	if err == nil && len(ids) > 0 && len(request.GetNodes()[0].GetLabels()) > 0 {
		c.activity.noteDecision(request.GetId(), -len(ids))
	}
	return &pb.NodeGroupDeleteNodesResponse{}, StatusError(err)
}

func convertAll[From, To any](values []From, convert func(From) To) []To {
	converted := make([]To, len(values))
	for i, value := range values {
		converted[i] = convert(value)
	}
	return converted
}
