package grpc

import (
	"math"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/testing/protocmp"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/pki"
	"multipass-autoscaler/proto/adminpb"
	pb "multipass-autoscaler/proto/externalgrpc"
	"multipass-autoscaler/provider"
	"multipass-autoscaler/provider/lifecycle"
	"multipass-autoscaler/provider/marks"
)

func TestEachPhaseHasTheStateOnWhichTheAutoscalerActsRightly(t *testing.T) {
	for phase, want := range map[provider.Phase]pb.InstanceStatus_InstanceState{
		provider.Pending:  pb.InstanceStatus_instanceCreating,
		provider.Joining:  pb.InstanceStatus_instanceCreating,
		provider.Failed:   pb.InstanceStatus_instanceCreating,
		provider.Running:  pb.InstanceStatus_instanceRunning,
		provider.Stopped:  pb.InstanceStatus_instanceRunning,
		provider.Draining: pb.InstanceStatus_instanceDeleting,
	} {
		if got := cloudInstance(provider.InstanceState{Phase: phase}).GetStatus().GetInstanceState(); got != want {
			t.Errorf("%s is %s, want %s", phase, got, want)
		}
	}
}

func TestALogCutInsideACharacterFailsNoResponse(t *testing.T) {
	const log = "\xa9chec du join"
	failed := provider.InstanceState{ID: "a", Phase: provider.Failed, Failure: &lifecycle.Failure{Code: lifecycle.JoinFailed, Message: log}}
	p := newFakeProvider()
	p.instances = []provider.InstanceState{failed}
	p.status = provider.Status{
		Groups:    []provider.GroupStatus{{LastError: log}},
		Instances: []provider.InstanceStatus{{InstanceState: failed, Detail: log, Errors: []string{log}}},
		Machines:  []provider.MachineStatus{{LastError: log}},
		Problems:  []string{log},
	}
	conn := serve(t, p, pki.Admin)

	response, err := pb.NewCloudProviderClient(conn).NodeGroupNodes(t.Context(), &pb.NodeGroupNodesRequest{})
	if err != nil {
		t.Fatal(err)
	}
	want := &pb.InstanceErrorInfo{ErrorCode: "JOIN_FAILED", ErrorMessage: "\uFFFDchec du join", InstanceErrorClass: 99}
	if diff := cmp.Diff(want, response.GetInstances()[0].GetStatus().GetErrorInfo(), protocmp.Transform()); diff != "" {
		t.Error(diff)
	}
	if _, err := adminpb.NewAdminClient(conn).Status(t.Context(), &adminpb.StatusRequest{}); err != nil {
		t.Error(err)
	}
}

func TestAChangedTemplateIsEncodedAgain(t *testing.T) {
	var cache templateCache
	for _, name := range []string{"before", "after"} {
		var sent, got corev1.Node
		sent.Name = name
		if err := got.Unmarshal(must(cache.encode("small", &sent))); err != nil || got.Name != name {
			t.Errorf("got %q, %v; want %q", got.Name, err, name)
		}
	}
}

func TestOptionsGoOnlyToReleasesThatTakeThemSafely(t *testing.T) {
	p := newFakeProvider(config.NodeGroup{Name: "small", Autoscaling: &config.Autoscaling{ScaleDownUtilizationThreshold: new(0.8)}})
	client := pb.NewCloudProviderClient(serve(t, p, pki.Autoscaler))
	old, current := &pb.KubernetesDuration{Duration: int64(time.Minute)}, durationpb.New(time.Minute)
	for release, test := range map[string]struct {
		defaults, want *pb.NodeGroupAutoscalingOptions
	}{
		"no defaults": {},
		"1.28":        {defaults: &pb.NodeGroupAutoscalingOptions{ScaleDownUnneededTime: old, ScaleDownUnreadyTime: old}},
		"1.35": {
			defaults: &pb.NodeGroupAutoscalingOptions{ScaleDownUnneededDuration: current, ScaleDownUnreadyDuration: current, MaxNodeProvisionDuration: current},
			want: &pb.NodeGroupAutoscalingOptions{
				ScaleDownUtilizationThreshold: 0.8,
				ScaleDownUnneededTime:         old, ScaleDownUnreadyTime: old, MaxNodeProvisionTime: old,
				ScaleDownUnneededDuration: current, ScaleDownUnreadyDuration: current, MaxNodeProvisionDuration: current,
			},
		},
		"1.33": {
			defaults: &pb.NodeGroupAutoscalingOptions{
				ScaleDownUtilizationThreshold: 0.5, ScaleDownGpuUtilizationThreshold: 0.4, IgnoreDaemonSetsUtilization: true,
				ScaleDownUnneededTime: old, ScaleDownUnreadyTime: old, MaxNodeProvisionTime: old,
			},
			want: &pb.NodeGroupAutoscalingOptions{
				ScaleDownUtilizationThreshold: 0.8, ScaleDownGpuUtilizationThreshold: 0.4, IgnoreDaemonSetsUtilization: true,
				ScaleDownUnneededTime: old, ScaleDownUnreadyTime: old, MaxNodeProvisionTime: old,
				ScaleDownUnneededDuration: current, ScaleDownUnreadyDuration: current, MaxNodeProvisionDuration: current,
			},
		},
	} {
		response, err := client.NodeGroupGetOptions(t.Context(), &pb.NodeGroupAutoscalingOptionsRequest{Id: "small", Defaults: test.defaults})
		if diff := cmp.Diff(test.want, response.GetNodeGroupAutoscalingOptions(), protocmp.Transform()); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", release, err, diff)
		}
	}
}

func TestNodePrices(t *testing.T) {
	small, large := config.Shape{CPUs: 2, Memory: 2 * config.GiB}, config.Shape{CPUs: 4, Memory: 4 * config.GiB}
	unpriced := []config.NodeGroup{{Name: "small", Shape: small}, {Name: "large", Shape: large}}
	mixed := []config.NodeGroup{{Name: "small", Shape: small, PricePerHour: 10}, {Name: "large", Shape: large}}
	noon := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	for name, test := range map[string]struct {
		groups []config.NodeGroup
		label  string
		period time.Duration
		want   float64
		code   codes.Code
	}{
		"from the config":                {groups: mixed, label: "small", period: time.Hour, want: 10},
		"for half an hour":               {groups: mixed, label: "small", period: 30 * time.Minute, want: 5},
		"for an hour if none is named":   {groups: mixed, label: "small", want: 10},
		"from the shape":                 {groups: unpriced, label: "large", want: 0.136},
		"in line with the priced groups": {groups: mixed, label: "large", want: 20},
		"nothing for a foreign node":     {groups: mixed},
		"not backwards in time":          {groups: mixed, label: "small", period: -time.Hour, code: codes.InvalidArgument},
	} {
		request := &pb.PricingNodePriceRequest{Node: &pb.ExternalGrpcNode{Labels: map[string]string{marks.GroupLabel: test.label}}}
		if test.period != 0 {
			request.StartTimestamp, request.EndTimestamp = timestamppb.New(noon), timestamppb.New(noon.Add(test.period))
		}
		response, err := NewServices(newFakeProvider(test.groups...), nil).cloud.PricingNodePrice(t.Context(), request)
		if status.Code(err) != test.code || math.Abs(response.GetPrice()-test.want) > 1e-9 {
			t.Errorf("%s: got %v, %v; want %v, %v", name, response.GetPrice(), err, test.want, test.code)
		}
	}
}

func TestAPodThatFillsHalfANodeCostsHalfAsMuch(t *testing.T) {
	p := newFakeProvider(config.NodeGroup{Name: "small", CPUs: 2, Memory: 2 * config.GiB, PricePerHour: 10})
	quarter := corev1.Container{Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse("500m"), corev1.ResourceMemory: resource.MustParse("512Mi"),
	}}}
	pod := corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{quarter, quarter}}}
	response, err := NewServices(p, nil).cloud.PricingPodPrice(t.Context(), &pb.PricingPodPriceRequest{PodBytes: must(pod.Marshal())})
	if err != nil || math.Abs(response.GetPrice()-5) > 1e-9 {
		t.Errorf("got %v, %v; want 5", response.GetPrice(), err)
	}
}

func TestAStartingNodeOfAGroupWithOptionsIsOfNoGroupYet(t *testing.T) {
	tuned, plain := provider.Group{Autoscaling: &config.Autoscaling{}}, provider.Group{}
	labels, started := map[string]string{"kubernetes.io/os": "linux"}, map[string]string{marks.StartedAnnotation: "true"}
	for name, test := range map[string]struct {
		group  provider.Group
		node   *pb.ExternalGrpcNode
		hidden bool
	}{
		"starting":           {tuned, &pb.ExternalGrpcNode{Labels: labels}, true},
		"started":            {tuned, &pb.ExternalGrpcNode{Labels: labels, Annotations: started}, false},
		"not yet registered": {tuned, &pb.ExternalGrpcNode{}, false},
		"with no options":    {plain, &pb.ExternalGrpcNode{Labels: labels}, false},
	} {
		if got := hiddenWhileStarting(asCloud(test.group), test.node); got != test.hidden {
			t.Errorf("%s: hidden is %t", name, got)
		}
	}
}
