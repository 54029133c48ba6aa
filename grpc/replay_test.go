package grpc

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/testing/protocmp"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/emptypb"
	corev1 "k8s.io/api/core/v1"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/pki"
	pb "multipass-autoscaler/proto/externalgrpc"
	"multipass-autoscaler/provider"
	"multipass-autoscaler/provider/lifecycle"
)

// sample is a call that a real cluster-autoscaler made, and an answer that it accepted.
type sample struct {
	Release  string `json:"release"`
	RPC      string `json:"rpc"`
	Request  []byte `json:"request_b64"`
	Response []byte `json:"response_b64"`
	Note     string `json:"note"`
}

// TestReplay puts the provider in the state that each recording describes, and sends the recorded
// bytes. The answer must be the recorded one, or its safe form where that one harms some release.
func TestReplay(t *testing.T) {
	methods := pb.File_externalgrpc_proto.Services().Get(0).Methods()
	seen := map[string]bool{}
	samples := json.NewDecoder(bytes.NewReader(must(os.ReadFile("testdata/wire-samples.jsonl"))))
	for samples.More() {
		var s sample
		if err := samples.Decode(&s); err != nil {
			t.Fatal(err)
		}
		seen[s.RPC] = true
		t.Run(s.Release+"/"+s.RPC, func(t *testing.T) {
			method := methods.ByName(protoreflect.Name(s.RPC))
			request, want := decode(t, method.Input(), s.Request), decode(t, method.Output(), s.Response)
			p := arrange(t, s, request, want)
			got := want.ProtoReflect().New().Interface()
			if err := sendRaw(t, serve(t, p, pki.Autoscaler), s.RPC, s.Request, got); err != nil {
				t.Fatalf("%s: %v", s.Note, err)
			}
			if price, ok := got.(*pb.PricingPodPriceResponse); ok && price.GetPrice() > 0 {
				return // The recorded price is arbitrary.
			}
			if diff := cmp.Diff(want, got, protocmp.Transform(), protocmp.IgnoreFields(&pb.NodeGroup{}, "debug")); diff != "" {
				t.Errorf("%s (-want +got):\n%s", s.Note, diff)
			}
			checkChange(t, s, p)
		})
	}
	if len(seen) != methods.Len() {
		t.Errorf("the recordings cover %d of %d RPCs", len(seen), methods.Len())
	}
}

// decode fails on any field that our .proto file lacks, or has with another type.
func decode(t *testing.T, descriptor protoreflect.MessageDescriptor, data []byte) proto.Message {
	t.Helper()
	message := must(protoregistry.GlobalTypes.FindMessageByName(descriptor.FullName())).New()
	if err := proto.Unmarshal(data, message.Interface()); err != nil {
		t.Fatal(err)
	}
	err := protorange.Range(message, func(values protopath.Values) error {
		if values.Index(-1).Step.Kind() == protopath.UnknownAccessStep {
			return fmt.Errorf("unknown fields at %s", values.Path)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return message.Interface()
}

// sendRaw sends bytes as they are, as the unknown fields of an empty message.
func sendRaw(t *testing.T, conn *grpc.ClientConn, rpc string, request []byte, response proto.Message) error {
	raw := &emptypb.Empty{}
	raw.ProtoReflect().SetUnknown(request)
	return conn.Invoke(t.Context(), "/clusterautoscaler.cloudprovider.v1.externalgrpc.CloudProvider/"+rpc, raw, response)
}

func arrange(t *testing.T, s sample, request, want proto.Message) *fakeProvider {
	p := newFakeProvider()
	if named, ok := request.(interface{ GetId() string }); ok {
		p = newFakeProvider(config.NodeGroup{Name: named.GetId()})
	}
	switch want := want.(type) {
	case *pb.GPULabelResponse:
		want.Label = ""
	case *pb.NodeGroupsResponse:
		p = newFakeProvider(convertAll(want.GetNodeGroups(), configured)...)
	case *pb.NodeGroupForNodeResponse:
		p = newFakeProvider(config.NodeGroup{Name: "small", Max: 5})
		p.owners = map[string]string{"multipass://small-1": "small", "multipass://small-2": "small"}
	case *pb.NodeGroupTargetSizeResponse:
		p.groups[0].Target = int(want.GetTargetSize())
	case *pb.NodeGroupNodesResponse:
		p.instances = convertAll(want.GetInstances(), recordedInstance)
	case *pb.NodeGroupTemplateNodeInfoResponse:
		p.template = &corev1.Node{}
		recorded := want.GetNodeInfo()
		if recorded == nil {
			recorded = want.GetNodeBytes()
		}
		if err := p.template.Unmarshal(recorded); err != nil || p.template.Status.Allocatable.Cpu().IsZero() {
			t.Fatalf("the recorded template is no Node: %v", err)
		}
		want.NodeInfo, want.NodeBytes = must(p.template.Marshal()), must(p.template.Marshal())
	case *pb.NodeGroupAutoscalingOptionsResponse:
		arrangeOptions(s, &p.groups[0], request.(*pb.NodeGroupAutoscalingOptionsRequest), want)
	case *pb.PricingNodePriceResponse:
		node := request.(*pb.PricingNodePriceRequest).GetNode()
		p = newFakeProvider(config.NodeGroup{Name: "small", PricePerHour: 1}, config.NodeGroup{Name: "dear", PricePerHour: 9})
		// The recorded templates lack our label, so their empty provider ID stands in for it.
		p.owners = map[string]string{node.GetProviderID(): node.GetLabels()["pool"]}
	}
	return p
}

func configured(group *pb.NodeGroup) config.NodeGroup {
	return config.NodeGroup{Name: group.GetId(), Min: int(group.GetMinSize()), Max: int(group.GetMaxSize())}
}

func recordedInstance(instance *pb.Instance) provider.InstanceState {
	if info := instance.GetStatus().GetErrorInfo(); info != nil {
		info.ErrorCode = string(lifecycle.OutOfResources)
		failure := &lifecycle.Failure{Code: lifecycle.OutOfResources, Message: info.GetErrorMessage()}
		return provider.InstanceState{ID: instance.GetId(), Phase: provider.Failed, Failure: failure}
	}
	phases := []provider.Phase{1: provider.Running, 2: provider.Joining, 3: provider.Draining}
	return provider.InstanceState{ID: instance.GetId(), Phase: phases[instance.GetStatus().GetInstanceState()]}
}

func arrangeOptions(s sample, group *provider.Group, request *pb.NodeGroupAutoscalingOptionsRequest, want *pb.NodeGroupAutoscalingOptionsResponse) {
	if want.GetNodeGroupAutoscalingOptions() == nil {
		return
	}
	group.Autoscaling = &config.Autoscaling{ScaleDownUnneededTime: new(6 * time.Second)}
	options := proto.CloneOf(request.GetDefaults())
	options.ScaleDownUnneededTime, options.ScaleDownUnneededDuration = &pb.KubernetesDuration{Duration: int64(6 * time.Second)}, durationpb.New(6*time.Second)
	if s.Release == "1.36.1" {
		options.ScaleDownUnreadyTime = &pb.KubernetesDuration{Duration: int64(options.GetScaleDownUnreadyDuration().AsDuration())}
		options.MaxNodeProvisionTime = &pb.KubernetesDuration{Duration: int64(options.GetMaxNodeProvisionDuration().AsDuration())}
	} else {
		options.ScaleDownUnreadyDuration = durationpb.New(time.Duration(options.GetScaleDownUnreadyTime().GetDuration()))
		options.MaxNodeProvisionDuration = durationpb.New(time.Duration(options.GetMaxNodeProvisionTime().GetDuration()))
	}
	want.NodeGroupAutoscalingOptions = options
}

// checkChange compares what the provider was asked with the recording's note and raw bytes.
func checkChange(t *testing.T, s sample, p *fakeProvider) {
	t.Helper()
	var got, want string
	select {
	case got = <-p.changes:
	default:
	}
	switch note := regexp.MustCompile(`Group (\w+), delta (-?\d+)`).FindStringSubmatch(s.Note); s.RPC {
	case "NodeGroupIncreaseSize":
		want = "increase " + note[1] + " " + note[2]
	case "NodeGroupDecreaseTargetSize":
		want = "decrease " + note[1] + " " + note[2]
	case "NodeGroupDeleteNodes":
		var ids []string
		for _, field := range regexp.MustCompile(`\n.(multipass://\w+-\d)\x12`).FindAllSubmatch(s.Request, -1) {
			ids = append(ids, string(field[1]))
		}
		group, _, _ := strings.Cut(strings.TrimPrefix(ids[0], "multipass://"), "-")
		want = fmt.Sprint("delete ", group, " ", ids)
	}
	if got != want {
		t.Errorf("%s: the provider was asked %q, want %q", s.Note, got, want)
	}
}
