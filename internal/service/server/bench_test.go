package server

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"

	pb "multipass-autoscaler/proto/externalgrpc"
	"multipass-autoscaler/provider/marks"
)

var figuresPath = flag.String("figures", "", "write the figures of BenchmarkReadRPCs to this JSON file")

const (
	benchGroups, benchGroupSize = 20, 50
	benchRounds, benchCalls     = 7, 2000
)

// readRPC is one row of the figures. Each figure is the median of the rounds.
type readRPC struct {
	Name        string  `json:"rpc"`
	P50Micros   float64 `json:"p50Micros"`
	P99Micros   float64 `json:"p99Micros"`
	Ratio       float64 `json:"p99OverEmpty"`
	LowestRatio float64 `json:"lowestRatio"`
	TopRatio    float64 `json:"highestRatio"`
	Target      float64 `json:"targetRatio"`

	request, response  proto.Message
	p50s, p99s, ratios []float64
}

// BenchmarkReadRPCs compares each read with an empty RPC on the same mutual TLS connection, while
// Multipass hangs. The calls take turns, so that noise on the host falls on all alike. Times
// include the client's decoding.
func BenchmarkReadRPCs(b *testing.B) {
	groups := strings.Builder{}
	for i := range benchGroups {
		fmt.Fprintf(&groups, "- {name: group-%d, max: %d, labels: {tier: batch}, taints: ['dedicated=batch:NoSchedule']}\n", i, benchGroupSize)
	}
	s := start(b, options(b, anyPortConfig+"nodeGroups:\n"+groups.String()))
	for _, group := range s.Provider().Groups() {
		if err := s.Provider().Increase(group.Name, benchGroupSize); err != nil {
			b.Fatal(err)
		}
	}
	conn, rpcs := s.autoscaler(b), readRPCs(b, s.Provider().Status().Instances[0].ID)
	for range benchRounds {
		micros := make([][]float64, len(rpcs))
		for range benchCalls {
			for i, rpc := range rpcs {
				method, begin := "/"+pb.CloudProvider_ServiceDesc.ServiceName+"/"+rpc.Name, time.Now()
				if err := conn.Invoke(b.Context(), method, rpc.request, rpc.response); err != nil {
					b.Fatal(err)
				}
				micros[i] = append(micros[i], float64(time.Since(begin))/float64(time.Microsecond))
			}
		}
		for i, rpc := range rpcs {
			p99 := quantile(micros[i], 0.99)
			rpc.p50s, rpc.p99s = append(rpc.p50s, quantile(micros[i], 0.5)), append(rpc.p99s, p99)
			rpc.ratios = append(rpc.ratios, p99/quantile(micros[0], 0.99))
		}
	}
	report(b, rpcs)
}

// readRPCs starts with the empty one.
func readRPCs(b *testing.B, providerID string) []*readRPC {
	const id = "group-7"
	node := &pb.ExternalGrpcNode{ProviderID: providerID, Name: "node", Labels: map[string]string{marks.GroupLabel: id, "tier": "batch"}}
	pod, err := (&corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app:1.0"}}}}).Marshal()
	if err != nil {
		b.Fatal(err)
	}
	rpc := func(name string, target float64, request, response proto.Message) *readRPC {
		return &readRPC{Name: name, Target: target, request: request, response: response}
	}
	return []*readRPC{
		rpc("Cleanup", 1, &pb.CleanupRequest{}, &pb.CleanupResponse{}),
		rpc("Refresh", 2, &pb.RefreshRequest{}, &pb.RefreshResponse{}),
		rpc("NodeGroups", 2, &pb.NodeGroupsRequest{}, &pb.NodeGroupsResponse{}),
		rpc("NodeGroupForNode", 2, &pb.NodeGroupForNodeRequest{Node: node}, &pb.NodeGroupForNodeResponse{}),
		rpc("NodeGroupTargetSize", 2, &pb.NodeGroupTargetSizeRequest{Id: id}, &pb.NodeGroupTargetSizeResponse{}),
		rpc("NodeGroupNodes", 4, &pb.NodeGroupNodesRequest{Id: id}, &pb.NodeGroupNodesResponse{}),
		rpc("NodeGroupTemplateNodeInfo", 2, &pb.NodeGroupTemplateNodeInfoRequest{Id: id}, &pb.NodeGroupTemplateNodeInfoResponse{}),
		rpc("NodeGroupGetOptions", 2, &pb.NodeGroupAutoscalingOptionsRequest{Id: id}, &pb.NodeGroupAutoscalingOptionsResponse{}),
		rpc("PricingNodePrice", 2, &pb.PricingNodePriceRequest{Node: node}, &pb.PricingNodePriceResponse{}),
		rpc("PricingPodPrice", 2, &pb.PricingPodPriceRequest{PodBytes: pod}, &pb.PricingPodPriceResponse{}),
		rpc("GPULabel", 2, &pb.GPULabelRequest{}, &pb.GPULabelResponse{}),
		rpc("GetAvailableGPUTypes", 2, &pb.GetAvailableGPUTypesRequest{}, &pb.GetAvailableGPUTypesResponse{}),
	}
}

func quantile(values []float64, q float64) float64 {
	return slices.Sorted(slices.Values(values))[int(q*float64(len(values)))]
}

func report(b *testing.B, rpcs []*readRPC) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "RPC\tP50\tP99\tP99 / EMPTY\tSPREAD\tTARGET")
	for _, r := range rpcs {
		r.P50Micros, r.P99Micros, r.Ratio = quantile(r.p50s, 0.5), quantile(r.p99s, 0.5), quantile(r.ratios, 0.5)
		r.LowestRatio, r.TopRatio = slices.Min(r.ratios), slices.Max(r.ratios)
		fmt.Fprintf(table, "%s\t%.0f µs\t%.0f µs\t%.2f\t%.2f to %.2f\t%.0f\n", r.Name, r.P50Micros, r.P99Micros, r.Ratio, r.LowestRatio, r.TopRatio, r.Target)
	}
	table.Flush()
	if *figuresPath == "" {
		return
	}
	data, err := json.MarshalIndent(rpcs, "", "  ")
	if err == nil {
		err = os.WriteFile(*figuresPath, append(data, '\n'), 0o600)
	}
	if err != nil {
		b.Fatal(err)
	}
}
