package grpc

import (
	"cmp"
	"context"
	"time"

	"github.com/golang/glog"
	"google.golang.org/protobuf/types/known/durationpb"

	"multipass-autoscaler/internal/config"
	pb "multipass-autoscaler/proto/externalgrpc"
)

func (c *cloudProvider) NodeGroupGetOptions(_ context.Context, request *pb.NodeGroupAutoscalingOptionsRequest) (*pb.NodeGroupAutoscalingOptionsResponse, error) {
	group, err := c.provider.Group(request.GetId())
	response := &pb.NodeGroupAutoscalingOptionsResponse{}
	switch {
	case err != nil || group.Autoscaling == nil:
	case takesOptionsSafely(request.GetDefaults()):
		response.NodeGroupAutoscalingOptions = override(request.GetDefaults(), group.Autoscaling)
	default:
		c.ignoredOptions.Do(func() {
			glog.Warningf("Ignoring the autoscaling settings of group %s and any other: only cluster-autoscaler 1.29 to 1.34 "+
				"takes them safely. Use the autoscaler's flags instead.", group.Name)
		})
	}
	return response, StatusError(err)
}

// takesOptionsSafely knows releases 1.29 to 1.34 by the old durations that they send. The others
// reset a setting that the message has no field for: 1.27 and 1.28 time out every scale-up at once,
// and from 1.35 each new node is written off and another ordered.
func takesOptionsSafely(defaults *pb.NodeGroupAutoscalingOptions) bool {
	return defaults.GetScaleDownUnneededTime() != nil && defaults.GetScaleDownUnreadyTime() != nil &&
		defaults.GetMaxNodeProvisionTime() != nil
}

// override fills in every field, because a missing duration crashes the autoscaler.
func override(defaults *pb.NodeGroupAutoscalingOptions, group *config.Autoscaling) *pb.NodeGroupAutoscalingOptions {
	options := &pb.NodeGroupAutoscalingOptions{
		ScaleDownUtilizationThreshold:    cmp.Or(group.ScaleDownUtilizationThreshold, defaults.GetScaleDownUtilizationThreshold()),
		ScaleDownGpuUtilizationThreshold: defaults.GetScaleDownGpuUtilizationThreshold(),
		ZeroOrMaxNodeScaling:             defaults.GetZeroOrMaxNodeScaling(),
		IgnoreDaemonSetsUtilization:      defaults.GetIgnoreDaemonSetsUtilization(),
	}
	options.ScaleDownUnneededTime, options.ScaleDownUnneededDuration = bothEncodings(group.ScaleDownUnneededTime, defaults.GetScaleDownUnneededTime())
	options.ScaleDownUnreadyTime, options.ScaleDownUnreadyDuration = bothEncodings(group.ScaleDownUnreadyTime, defaults.GetScaleDownUnreadyTime())
	options.MaxNodeProvisionTime, options.MaxNodeProvisionDuration = bothEncodings(0, defaults.GetMaxNodeProvisionTime())
	return options
}

func bothEncodings(own time.Duration, fallback *pb.KubernetesDuration) (*pb.KubernetesDuration, *durationpb.Duration) {
	duration := cmp.Or(own, time.Duration(fallback.GetDuration()))
	return &pb.KubernetesDuration{Duration: int64(duration)}, durationpb.New(duration)
}
