package server

import (
	"fmt"
	"math"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	services "multipass-autoscaler/grpc"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/proto/adminpb"
	pb "multipass-autoscaler/proto/externalgrpc"
)

const twoGroups = anyPortConfig + "nodeGroups: [{name: a, max: 5}, {name: b, max: 5}]"

func TestAbsurdRequestsChangeNothing(t *testing.T) {
	s := start(t, options(t, twoGroups))
	if err := s.Provider().Increase("a", 1); err != nil {
		t.Fatal(err)
	}
	ours := &pb.ExternalGrpcNode{ProviderID: s.Provider().Status().Instances[0].ID}
	junk := &emptypb.Empty{}
	junk.ProtoReflect().SetUnknown([]byte("\xff\xff\xff"))
	conn := s.admin(t).Conn

	const cloud, admin = "/clusterautoscaler.cloudprovider.v1.externalgrpc.CloudProvider/", "/multipassautoscaler.admin.v1.Admin/"
	for _, test := range []struct {
		method  string
		request proto.Message
		want    codes.Code
	}{
		{cloud + "NodeGroupTargetSize", &pb.NodeGroupTargetSizeRequest{}, codes.NotFound},
		{cloud + "NodeGroupNodes", &pb.NodeGroupNodesRequest{Id: strings.Repeat("x", 1<<20)}, codes.NotFound},
		{cloud + "NodeGroupNodes", &pb.NodeGroupNodesRequest{Id: strings.Repeat("x", services.MaxRequestSize)}, codes.ResourceExhausted},
		{cloud + "NodeGroupTemplateNodeInfo", &pb.NodeGroupTemplateNodeInfoRequest{Id: "c"}, codes.NotFound},
		{cloud + "NodeGroupGetOptions", &pb.NodeGroupAutoscalingOptionsRequest{Id: "c"}, codes.NotFound},
		{cloud + "NodeGroupGetOptions", &pb.NodeGroupAutoscalingOptionsRequest{Id: "a"}, codes.OK},
		{cloud + "NodeGroupForNode", &pb.NodeGroupForNodeRequest{}, codes.OK},
		{cloud + "NodeGroupIncreaseSize", &pb.NodeGroupIncreaseSizeRequest{Id: "c", Delta: 1}, codes.NotFound},
		{cloud + "NodeGroupIncreaseSize", &pb.NodeGroupIncreaseSizeRequest{Id: "a"}, codes.InvalidArgument},
		{cloud + "NodeGroupIncreaseSize", &pb.NodeGroupIncreaseSizeRequest{Id: "a", Delta: -1}, codes.InvalidArgument},
		{cloud + "NodeGroupIncreaseSize", &pb.NodeGroupIncreaseSizeRequest{Id: "a", Delta: math.MaxInt32}, codes.InvalidArgument},
		{cloud + "NodeGroupIncreaseSize", junk, codes.Internal},
		{cloud + "NodeGroupDecreaseTargetSize", &pb.NodeGroupDecreaseTargetSizeRequest{Id: "a", Delta: 1}, codes.InvalidArgument},
		{cloud + "NodeGroupDecreaseTargetSize", &pb.NodeGroupDecreaseTargetSizeRequest{Id: "b", Delta: math.MinInt32}, codes.OK},
		{cloud + "NodeGroupDeleteNodes", &pb.NodeGroupDeleteNodesRequest{Id: "a"}, codes.OK},
		{cloud + "NodeGroupDeleteNodes", &pb.NodeGroupDeleteNodesRequest{Id: "a", Nodes: []*pb.ExternalGrpcNode{{ProviderID: "gone"}}}, codes.OK},
		{cloud + "NodeGroupDeleteNodes", &pb.NodeGroupDeleteNodesRequest{Id: "a", Nodes: []*pb.ExternalGrpcNode{ours, {Name: "n"}}}, codes.InvalidArgument},
		{cloud + "NodeGroupDeleteNodes", &pb.NodeGroupDeleteNodesRequest{Id: "b", Nodes: []*pb.ExternalGrpcNode{ours}}, codes.InvalidArgument},
		{cloud + "PricingNodePrice", &pb.PricingNodePriceRequest{}, codes.InvalidArgument},
		{cloud + "PricingNodePrice", &pb.PricingNodePriceRequest{Node: ours, EndTime: &pb.KubernetesTime{Seconds: 1}}, codes.InvalidArgument},
		{cloud + "PricingPodPrice", &pb.PricingPodPriceRequest{}, codes.InvalidArgument},
		{cloud + "PricingPodPrice", &pb.PricingPodPriceRequest{Pod: []byte(`{"kind": "Pod"}`)}, codes.InvalidArgument},
		{cloud + "Cleanup", &pb.CleanupRequest{}, codes.OK},
		{admin + "Scale", &adminpb.ScaleRequest{Group: "a"}, codes.InvalidArgument},
		{admin + "Scale", &adminpb.ScaleRequest{Group: "a", Size: new(int32(-1))}, codes.InvalidArgument},
		{admin + "DeleteNode", &adminpb.DeleteNodeRequest{}, codes.NotFound},
		{admin + "LoadImage", &adminpb.LoadImageRequest{Part: []byte("no archive")}, codes.InvalidArgument},
		{admin + "RemoveImage", &adminpb.RemoveImageRequest{}, codes.InvalidArgument},
		{admin + "Rollout", &adminpb.RolloutRequest{Group: "c"}, codes.NotFound},
		{admin + "AddFault", &adminpb.AddFaultRequest{}, codes.InvalidArgument},
		{admin + "ClearFaults", &adminpb.ClearFaultsRequest{Group: "c"}, codes.NotFound},
	} {
		if err := conn.Invoke(t.Context(), test.method, test.request, &emptypb.Empty{}); status.Code(err) != test.want {
			t.Errorf("%s %.80s: got %v (%v), want %v", test.method, fmt.Sprint(test.request), status.Code(err), err, test.want)
		}
	}
	if groups := s.Provider().Groups(); groups[0].Target != 1 || groups[1].Target != 0 {
		t.Errorf("the targets are %d and %d", groups[0].Target, groups[1].Target)
	}
}

func TestConcurrentIncreasesStopAtTheMaximum(t *testing.T) {
	s := start(t, options(t, twoGroups))
	cloud := pb.NewCloudProviderClient(s.autoscaler(t))
	accepted := make(chan struct{}, 20)
	var calls sync.WaitGroup
	for range cap(accepted) {
		calls.Go(func() {
			if _, err := cloud.NodeGroupIncreaseSize(t.Context(), &pb.NodeGroupIncreaseSizeRequest{Id: "a", Delta: 1}); err == nil {
				accepted <- struct{}{}
			}
		})
	}
	calls.Wait()
	size, err := cloud.NodeGroupTargetSize(t.Context(), &pb.NodeGroupTargetSizeRequest{Id: "a"})
	if len(accepted) != 5 || size.GetTargetSize() != 5 {
		t.Errorf("accepted %d, and the target is %d (%v)", len(accepted), size.GetTargetSize(), err)
	}
}

func TestStrangersAreTurnedAwayAndCounted(t *testing.T) {
	s, other := start(t, options(t, anyPortConfig)), start(t, options(t, anyPortConfig))
	foreign := other.CloudConfig()
	foreign.Address, foreign.CACert = s.Address(), s.CloudConfig().CACert
	distrustful := s.CloudConfig()
	distrustful.CACert = other.CloudConfig().CACert
	for name, c := range map[string]ClientConfig{"another cluster's certificate": foreign, "another cluster's authority": distrustful, "plaintext": {Address: s.Address()}} {
		before := s.FailedHandshakes().Count
		if err := refreshWith(t, c); status.Code(err) != codes.Unavailable {
			t.Errorf("%s: %v", name, err)
		}
		sandboxtest.Eventually(t, func() error {
			report, err := s.admin(t).Status(t.Context(), &adminpb.StatusRequest{})
			if err != nil || int(report.GetFailedHandshakes().GetCount()) == before || report.GetLastRefresh() != nil {
				return fmt.Errorf("%s: the status is %v (%w)", name, report, err)
			}
			return nil
		})
	}
}

func TestTheAutoscalerCannotCallTheAdminService(t *testing.T) {
	for plaintext, want := range map[bool]codes.Code{false: codes.PermissionDenied, true: codes.Unimplemented} {
		o := options(t, anyPortConfig)
		o.Plaintext = plaintext
		s := start(t, o)
		client := adminpb.NewAdminClient(s.autoscaler(t))
		if _, err := client.Shutdown(t.Context(), &adminpb.ShutdownRequest{}); status.Code(err) != want {
			t.Errorf("plaintext %v: Shutdown: %v", plaintext, err)
		}
		stream, err := client.WatchStatus(t.Context(), &adminpb.StatusRequest{})
		if err == nil {
			_, err = stream.Recv()
		}
		if status.Code(err) != want {
			t.Errorf("plaintext %v: WatchStatus: %v", plaintext, err)
		}
		if _, err := s.admin(t).Status(t.Context(), &adminpb.StatusRequest{}); err != nil {
			t.Errorf("plaintext %v: as the admin: %v", plaintext, err)
		}
	}
}

func TestGrpcurl(t *testing.T) {
	const service = "clusterautoscaler.cloudprovider.v1.externalgrpc.CloudProvider"
	c := start(t, options(t, twoGroups)).CloudConfig()
	identity := []string{"-cert", c.Cert, "-key", c.Key}
	for _, test := range []struct {
		flags, args []string
		want        string
	}{
		{identity, []string{"list"}, "multipassautoscaler.admin.v1.Admin"},
		{identity, []string{"describe"}, "rpc NodeGroupGetOptions"},
		{identity, []string{"grpc.health.v1.Health/Check"}, "SERVING"},
		{append(identity, "-d", `{"id": "a", "delta": 2}`), []string{service + "/NodeGroupIncreaseSize"}, "{}"},
		{append(identity, "-d", `{"id": "a"}`), []string{service + "/NodeGroupNodes"}, `"instanceState": "instanceCreating"`},
		{[]string{"-connect-timeout", "2"}, []string{"list"}, "Failed to dial"},
	} {
		args := append(append([]string{"-cacert", c.CACert}, test.flags...), c.Address)
		out, err := exec.CommandContext(t.Context(), filepath.Join(sandboxtest.Tools(t), "grpcurl"), append(args, test.args...)...).CombinedOutput()
		if !strings.Contains(string(out), test.want) {
			t.Errorf("%v: %v\n%s", test.args, err, out)
		}
	}
}
