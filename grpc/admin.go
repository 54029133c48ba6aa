package grpc

import (
	"context"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"multipass-autoscaler/proto/adminpb"
	"multipass-autoscaler/provider"
)

// administered is the provider as its owner sees it.
type administered interface {
	Group(name string) (provider.Group, error)
	Status() provider.Status
	Changed() <-chan struct{}
	Scale(ctx context.Context, group string, size int, consent provider.Consent) (provider.Scaled, error)
	LocalData(ctx context.Context, ownPods string) (map[string][]string, error)
	StopNode(name string) error
	StartNode(name string) error
	DeleteNode(name string, force bool) error
	Adopt() ([]string, error)
	ForgetHost(name string) ([]string, error)
	StartRollout(ctx context.Context, group string, options provider.RolloutOptions) (provider.Rollout, error)
	AddFault(context.Context, provider.Fault) (provider.Fault, error)
	ClearFaults(group string, id int) int
}

type admin struct {
	adminpb.UnimplementedAdminServer
	provider administered
	host     Host
	activity *Activity
	prices   priceList
}

const (
	// watchPause gathers a burst of changes into one message. Each holds every instance, so in a
	// large cluster they come less often.
	watchPause            = 100 * time.Millisecond
	watchPausePerInstance = 500 * time.Microsecond
	// watchInterval picks up what the provider does not announce, such as the autoscaler's calls.
	watchInterval = time.Second
)

func (a *admin) Status(ctx context.Context, request *adminpb.StatusRequest) (*adminpb.StatusResponse, error) {
	return a.status(ctx, request), nil
}

func (a *admin) WatchStatus(request *adminpb.StatusRequest, stream grpc.ServerStreamingServer[adminpb.StatusResponse]) error {
	var sent *adminpb.StatusResponse
	for {
		changed := a.provider.Changed()
		pause := time.After(max(watchPause, watchPausePerInstance*time.Duration(len(sent.GetInstances()))))
		if current := a.status(stream.Context(), request); !proto.Equal(current, sent) {
			if err := stream.Send(current); err != nil {
				return err
			}
			sent = current
		}
		select {
		case <-changed:
			<-pause
		case <-time.After(watchInterval):
		case <-stream.Context().Done():
			return StatusError(stream.Context().Err())
		}
	}
}

func (a *admin) Why(ctx context.Context, request *adminpb.WhyRequest) (*adminpb.WhyResponse, error) {
	if kind := request.GetKind(); kind != "pod" && kind != "node" && (kind != "" || request.GetName() != "") {
		return nil, status.Error(codes.InvalidArgument, "the kind must be pod or node, and may be left out only with the name")
	}
	return a.host.Why(ctx, request)
}

func (a *admin) Scale(ctx context.Context, request *adminpb.ScaleRequest) (*adminpb.ScaleResponse, error) {
	if request.Size == nil {
		return nil, status.Error(codes.InvalidArgument, "the request has no size")
	}
	scaled, err := a.provider.Scale(ctx, request.GetGroup(), int(request.GetSize()), provider.Consent{
		LoseData:        request.GetForce() || request.GetLoseData(),
		OverrideBudgets: request.GetForce() || request.GetOverrideBudgets(),
		OwnPods:         request.GetOwnPods(),
	})
	return &adminpb.ScaleResponse{
		From:      int32(scaled.From),
		To:        int32(scaled.To),
		Added:     scaled.Added,
		Removed:   scaled.Removed,
		LocalData: scaled.LocalData,
	}, StatusError(err)
}

func (a *admin) LocalData(ctx context.Context, request *adminpb.LocalDataRequest) (*adminpb.LocalDataResponse, error) {
	held, err := a.provider.LocalData(ctx, request.GetOwnPods())
	response := &adminpb.LocalDataResponse{Nodes: map[string]string{}}
	for id, holders := range held {
		response.Nodes[id] = strings.Join(holders, ", ")
	}
	return response, StatusError(err)
}

func (a *admin) StopNode(_ context.Context, request *adminpb.StopNodeRequest) (*adminpb.StopNodeResponse, error) {
	return &adminpb.StopNodeResponse{}, StatusError(a.provider.StopNode(request.GetName()))
}

func (a *admin) StartNode(_ context.Context, request *adminpb.StartNodeRequest) (*adminpb.StartNodeResponse, error) {
	return &adminpb.StartNodeResponse{}, StatusError(a.provider.StartNode(request.GetName()))
}

func (a *admin) DeleteNode(_ context.Context, request *adminpb.DeleteNodeRequest) (*adminpb.DeleteNodeResponse, error) {
	return &adminpb.DeleteNodeResponse{}, StatusError(a.provider.DeleteNode(request.GetName(), request.GetForce()))
}

func (a *admin) Adopt(context.Context, *adminpb.AdoptRequest) (*adminpb.AdoptResponse, error) {
	adopted, err := a.provider.Adopt()
	return &adminpb.AdoptResponse{Adopted: adopted}, StatusError(err)
}

func (a *admin) ForgetHost(_ context.Context, request *adminpb.ForgetHostRequest) (*adminpb.ForgetHostResponse, error) {
	left, err := a.provider.ForgetHost(request.GetName())
	return &adminpb.ForgetHostResponse{Vms: left}, StatusError(err)
}

func (a *admin) Rollout(ctx context.Context, request *adminpb.RolloutRequest) (*adminpb.RolloutResponse, error) {
	options := provider.RolloutOptions{LoseData: request.GetLoseData(), DrainFirst: request.GetDrainFirst()}
	rollout, err := a.provider.StartRollout(ctx, request.GetGroup(), options)
	return &adminpb.RolloutResponse{Replacing: rollout.Replacing, Spared: rollout.Spared}, StatusError(err)
}

func (a *admin) AddFault(ctx context.Context, request *adminpb.AddFaultRequest) (*adminpb.AddFaultResponse, error) {
	if request.GetFault() == nil {
		return nil, status.Error(codes.InvalidArgument, "the request has no fault")
	}
	added, err := a.provider.AddFault(ctx, providerFault(request.GetFault()))
	return &adminpb.AddFaultResponse{Fault: adminFault(added)}, StatusError(err)
}

func (a *admin) ListFaults(context.Context, *adminpb.ListFaultsRequest) (*adminpb.ListFaultsResponse, error) {
	return &adminpb.ListFaultsResponse{Faults: convertAll(a.provider.Status().Faults, adminFault)}, nil
}

func (a *admin) ClearFaults(_ context.Context, request *adminpb.ClearFaultsRequest) (*adminpb.ClearFaultsResponse, error) {
	if group := request.GetGroup(); group != "" {
		if _, err := a.provider.Group(group); err != nil {
			return nil, StatusError(err)
		}
	}
	return &adminpb.ClearFaultsResponse{Cleared: int32(a.provider.ClearFaults(request.GetGroup(), int(request.GetId())))}, nil
}

func (a *admin) Shutdown(context.Context, *adminpb.ShutdownRequest) (*adminpb.ShutdownResponse, error) {
	a.host.Shutdown()
	return &adminpb.ShutdownResponse{}, nil
}
