package grpc

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"k8s.io/utils/ptr"

	"multipass-autoscaler/internal/base/config"
	pb "multipass-autoscaler/proto/externalgrpc"
	"multipass-autoscaler/provider"
	"multipass-autoscaler/provider/marks"
)

func (c *cloudProvider) NodeGroupGetOptions(_ context.Context, request *pb.NodeGroupAutoscalingOptionsRequest) (*pb.NodeGroupAutoscalingOptionsResponse, error) {
	group, err := c.provider.CloudGroup(request.GetId())
	c.activity.defaults.Store(request.GetDefaults())
	response := &pb.NodeGroupAutoscalingOptionsResponse{}
	switch {
	case err != nil || group.Settings.Autoscaling == nil:
	case takesOptionsSafely(request.GetDefaults()):
		response.NodeGroupAutoscalingOptions = override(request.GetDefaults(), group.Settings.Autoscaling)
	default:
		c.activity.noteIgnoredOptions()
	}
	return response, StatusError(err)
}

// flagsIn returns the flags that the autoscaler shows in each request for options.
func flagsIn(defaults *pb.NodeGroupAutoscalingOptions) config.Flags {
	if defaults == nil {
		return nil
	}
	all := override(defaults, &config.Autoscaling{})
	return config.Flags{
		"scale-down-utilization-threshold": {fmt.Sprint(all.GetScaleDownUtilizationThreshold())},
		"scale-down-unneeded-time":         {all.GetScaleDownUnneededDuration().AsDuration().String()},
		"scale-down-unready-time":          {all.GetScaleDownUnreadyDuration().AsDuration().String()},
	}
}

// takesOptionsSafely is false for releases 1.27 and 1.28. Their message has no provision time, so any
// answer resets that, and they time out every scale-up at once.
func takesOptionsSafely(defaults *pb.NodeGroupAutoscalingOptions) bool {
	return defaults.GetMaxNodeProvisionTime() != nil || defaults.GetMaxNodeProvisionDuration() != nil
}

// hiddenWhileStarting reports whether the autoscaler must not learn a Node's group yet. From release
// 1.35, any options reset a group's time for starting to zero, so that a new Node is written off and
// another ordered. One of no group leaves its instance counted as upcoming. The mark is read from the
// request, so that it is as old as the autoscaler's view of the Node.
func hiddenWhileStarting(group provider.CloudGroup, node *pb.ExternalGrpcNode) bool {
	registered := len(node.GetLabels()) > 0
	return group.Settings.Autoscaling != nil && registered && node.GetAnnotations()[marks.StartedAnnotation] == ""
}

// override fills in every field, because a missing duration crashes the autoscaler.
func override(defaults *pb.NodeGroupAutoscalingOptions, group *config.Autoscaling) *pb.NodeGroupAutoscalingOptions {
	options := &pb.NodeGroupAutoscalingOptions{
		ScaleDownUtilizationThreshold:    ptr.Deref(group.ScaleDownUtilizationThreshold, defaults.GetScaleDownUtilizationThreshold()),
		ScaleDownGpuUtilizationThreshold: ptr.Deref(group.ScaleDownGPUUtilizationThreshold, defaults.GetScaleDownGpuUtilizationThreshold()),
		ZeroOrMaxNodeScaling:             ptr.Deref(group.ZeroOrMaxNodeScaling, defaults.GetZeroOrMaxNodeScaling()),
		IgnoreDaemonSetsUtilization:      ptr.Deref(group.IgnoreDaemonSetsUtilization, defaults.GetIgnoreDaemonSetsUtilization()),
	}
	options.ScaleDownUnneededTime, options.ScaleDownUnneededDuration = bothEncodings(
		group.ScaleDownUnneededTime, defaults.GetScaleDownUnneededTime(), defaults.GetScaleDownUnneededDuration())
	options.ScaleDownUnreadyTime, options.ScaleDownUnreadyDuration = bothEncodings(
		group.ScaleDownUnreadyTime, defaults.GetScaleDownUnreadyTime(), defaults.GetScaleDownUnreadyDuration())
	options.MaxNodeProvisionTime, options.MaxNodeProvisionDuration = bothEncodings(
		group.MaxNodeProvisionTime, defaults.GetMaxNodeProvisionTime(), defaults.GetMaxNodeProvisionDuration())
	return options
}

// bothEncodings takes the default as releases before 1.35 send it, and as later ones do.
func bothEncodings(own *time.Duration, old *pb.KubernetesDuration, current *durationpb.Duration) (*pb.KubernetesDuration, *durationpb.Duration) {
	duration := ptr.Deref(own, cmp.Or(time.Duration(old.GetDuration()), current.AsDuration()))
	return &pb.KubernetesDuration{Duration: int64(duration)}, durationpb.New(duration)
}
