package grpc

import (
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/proto/adminpb"
	"multipass-autoscaler/provider"
)

func (a *admin) status(ctx context.Context, request *adminpb.StatusRequest) *adminpb.StatusResponse {
	var answers []*adminpb.Answer
	var unsurveyed error
	if request.GetSurvey() {
		answers, unsurveyed = a.host.Survey(ctx)
	}
	status := a.provider.Status()
	response := &adminpb.StatusResponse{
		Cluster:          status.Cluster,
		Addresses:        []string{a.host.Address()},
		MetricsUrl:       a.host.MetricsURL(),
		LastRefresh:      timestamp(a.activity.LastRefresh()),
		FailedHandshakes: adminHandshakes(a.activity.FailedHandshakes()),
		Hosts:            convertAll(status.Hosts, adminHost),
		Groups:           convertAll(status.Groups, a.group),
		Instances:        convertAll(status.Instances, adminInstance),
		Machines:         convertAll(status.Machines, adminMachine),
		Budget:           resources(config.Shape(status.Budget)),
		Used:             resources(config.Shape(status.Used)),
		UsedByOthers:     resources(config.Shape(status.UsedByOthers)),
		Faults:           convertAll(status.Faults, adminFault),
		Orphans:          status.Orphans,
		Problems:         convertAll(slices.Concat(status.Problems, a.host.Problems(), a.activity.problems()), ValidText),
		SurveyFailed:     unsurveyed != nil,
		AutoscalerRuns:   a.host.AutoscalerRuns(),
	}
	addShortForms(response, answers)
	return response
}

// addShortForms lists the pods that wait, and says of each node that has no other note why it stays.
func addShortForms(response *adminpb.StatusResponse, answers []*adminpb.Answer) {
	ofNodes, ofPods := map[string]string{}, map[string]*adminpb.PendingPods{}
	for _, answer := range answers {
		summary := answer.GetSummary()
		if answer.GetKind() == "node" {
			ofNodes[answer.GetNames()[0]] = summary
			continue
		}
		if ofPods[summary] == nil {
			ofPods[summary] = &adminpb.PendingPods{Summary: summary}
			response.Pending = append(response.Pending, ofPods[summary])
		}
		ofPods[summary].Names = append(ofPods[summary].Names, answer.GetNames()...)
	}
	for _, instance := range response.Instances {
		if summary := ofNodes[instance.Name]; summary != "" && instance.Detail == "" && instance.Phase == string(provider.Running) {
			instance.Detail = summary
		}
	}
}

func adminHandshakes(failed FailedHandshakes) *adminpb.FailedHandshakes {
	if failed.Count == 0 {
		return nil
	}
	return &adminpb.FailedHandshakes{Count: int32(failed.Count), LastTime: timestamp(failed.LastTime), LastError: ValidText(failed.LastError)}
}

func adminHost(host provider.HostStatus) *adminpb.Host {
	return &adminpb.Host{
		Name: host.Name, Ssh: host.SSH, Network: host.Network, Arch: ValidText(host.Arch), State: host.Health.String(), Retired: host.Retired,
		Budget: resources(config.Shape(host.Budget)), Used: resources(config.Shape(host.Used)),
	}
}

func (a *admin) group(group provider.GroupStatus) *adminpb.Group {
	return &adminpb.Group{
		Name:           group.Name,
		Min:            int32(group.Min),
		Max:            int32(group.Max),
		Target:         int32(group.Target),
		Ready:          int32(group.Ready),
		Shape:          resources(group.Shape),
		StandbyWanted:  standby(group.Wanted),
		StandbyReady:   standby(group.Waiting),
		Retired:        group.Retired,
		LastError:      ValidText(group.LastError),
		LastErrorTime:  timestamp(group.LastErrorTime),
		Labels:         group.Labels,
		PricePerHour:   a.prices.node(group.NodeGroup),
		PriceEstimated: group.PricePerHour == 0,
	}
}

func adminInstance(instance provider.InstanceStatus) *adminpb.Instance {
	converted := &adminpb.Instance{
		Id:        instance.ID,
		Group:     instance.Group,
		Index:     int32(instance.Index),
		Name:      instance.Name,
		Host:      instance.Host,
		Phase:     string(instance.Phase),
		Ready:     instance.Ready,
		Held:      instance.Held,
		Obstacle:  ValidText(instance.Obstacle),
		Outdated:  instance.Outdated,
		Replaces:  instance.Replaces,
		InRollout: instance.InRollout,
		Address:   instance.Address,
		Detail:    ValidText(instance.Detail),
		Errors:    convertAll(instance.Errors, ValidText),
		History: convertAll(instance.History, func(t provider.Transition) *adminpb.Transition {
			return &adminpb.Transition{Phase: string(t.Phase), Time: timestamp(t.At)}
		}),
	}
	if failure := instance.Failure; failure != nil {
		converted.Failure = &adminpb.Failure{Code: string(failure.Code), Message: ValidText(failure.Message)}
	}
	return converted
}

func adminMachine(machine provider.MachineStatus) *adminpb.Machine {
	return &adminpb.Machine{
		Name:      machine.Name,
		Host:      machine.Host,
		Role:      string(machine.Role),
		Group:     machine.Group,
		Shape:     resources(machine.Shape),
		Power:     machine.Power.String(),
		Activity:  ValidText(machine.Activity),
		Parked:    machine.Parked(),
		Created:   timestamp(machine.Created),
		LastError: ValidText(machine.LastError),
	}
}

func adminFault(fault provider.Fault) *adminpb.Fault {
	converted := &adminpb.Fault{
		Id:       int32(fault.ID),
		Group:    fault.Group,
		Kind:     string(fault.Kind),
		Count:    int32(fault.Count),
		Until:    timestamp(fault.Until),
		LoseData: fault.Consent.LoseData,
		OwnPods:  fault.Consent.OwnPods,
		Node:     fault.Node,
	}
	if fault.Notice != 0 {
		converted.Notice = durationpb.New(fault.Notice)
	}
	if fault.Delay != 0 {
		converted.Delay = durationpb.New(fault.Delay)
	}
	return converted
}

func providerFault(fault *adminpb.Fault) provider.Fault {
	converted := provider.Fault{
		Group:   fault.GetGroup(),
		Kind:    provider.FaultKind(fault.GetKind()),
		Delay:   fault.GetDelay().AsDuration(),
		Count:   int(fault.GetCount()),
		Node:    fault.GetNode(),
		Notice:  fault.GetNotice().AsDuration(),
		Consent: provider.Consent{LoseData: fault.GetLoseData(), OwnPods: fault.GetOwnPods()},
	}
	if until := fault.GetUntil(); until != nil {
		converted.Until = until.AsTime()
	}
	return converted
}

func resources(shape config.Shape) *adminpb.Resources {
	return &adminpb.Resources{Cpus: int32(shape.CPUs), MemoryMib: int32(shape.Memory / config.MiB), DiskMib: int32(shape.Disk / config.MiB)}
}

func standby(counts config.Standby) *adminpb.Standby {
	return &adminpb.Standby{Running: int32(counts.Running), Suspended: int32(counts.Suspended), Stopped: int32(counts.Stopped)}
}

func timestamp(t time.Time) *timestamppb.Timestamp {
	if t.IsZero() {
		return nil
	}
	return timestamppb.New(t)
}
