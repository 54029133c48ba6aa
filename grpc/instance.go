package grpc

import (
	pb "multipass-autoscaler/proto/externalgrpc"
	"multipass-autoscaler/provider"
	"multipass-autoscaler/provider/lifecycle"
)

// The autoscaler's classes of error.
const (
	classOutOfResources = 1
	classOther          = 99
)

func cloudInstance(instance provider.InstanceState) *pb.Instance {
	status := &pb.InstanceStatus{InstanceState: instanceState(instance.Phase)}
	if failure := instance.Failure; failure != nil && instance.Phase == provider.Failed {
		status.ErrorInfo = &pb.InstanceErrorInfo{
			ErrorCode:          string(failure.Code),
			ErrorMessage:       ValidText(failure.Message),
			InstanceErrorClass: classOther,
		}
		if failure.Code == lifecycle.OutOfResources {
			status.ErrorInfo.InstanceErrorClass = classOutOfResources
		}
	}
	return &pb.Instance{Id: instance.ID, Status: status}
}

// instanceState reports a failed instance as creating: in no other state does the autoscaler back
// off and delete it.
func instanceState(phase provider.Phase) pb.InstanceStatus_InstanceState {
	switch phase {
	case provider.Running, provider.Stopped:
		return pb.InstanceStatus_instanceRunning
	case provider.Draining, provider.Gone:
		return pb.InstanceStatus_instanceDeleting
	default:
		return pb.InstanceStatus_instanceCreating
	}
}
