package admin

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"multipass-autoscaler/proto/adminpb"
	"multipass-autoscaler/provider"
)

// Fault is a fault as a person asks for it. The provider checks it. A zero is no limit.
type Fault struct {
	Group, Kind  string
	Count        int32
	Delay, Lasts time.Duration
	// Node, Notice and LoseData are for a preemption.
	Node     string
	Notice   time.Duration
	LoseData bool
	// OwnPods selects the pods whose data does not count.
	OwnPods string
}

// FaultKinds returns the name of each kind of fault.
func FaultKinds() []string {
	return []string{string(provider.FaultCapacity), string(provider.FaultSlow), string(provider.FaultJoin), string(provider.FaultPreempt)}
}

// StartFault returns the fault as the provider has it.
func (c *Client) StartFault(ctx context.Context, f Fault) (*adminpb.Fault, error) {
	fault := &adminpb.Fault{
		Group: f.Group, Kind: f.Kind, Count: f.Count, Delay: durationpb.New(f.Delay),
		Node: f.Node, Notice: durationpb.New(f.Notice), LoseData: f.LoseData, OwnPods: f.OwnPods,
	}
	if f.Lasts > 0 {
		fault.Until = timestamppb.New(time.Now().Add(f.Lasts))
	}
	response, err := c.AddFault(ctx, &adminpb.AddFaultRequest{Fault: fault})
	return response.GetFault(), err
}

// FaultTable is empty if there is no fault.
func FaultTable(faults []*adminpb.Fault, now time.Time) string {
	if len(faults) == 0 {
		return ""
	}
	rows := [][]string{{"FAULT", "GROUP", "KIND", "ENDS"}}
	for _, fault := range faults {
		kind := fault.GetKind()
		if fault.GetDelay() != nil {
			kind += " by " + fault.GetDelay().AsDuration().String()
		}
		if fault.GetNode() != "" {
			kind += " " + fault.GetNode()
		}
		if fault.GetNotice() != nil {
			kind += " with " + fault.GetNotice().AsDuration().String() + " notice"
		}
		rows = append(rows, []string{number(fault.GetId()), fault.GetGroup(), kind, faultEnd(fault, now)})
	}
	return table(rows)
}

func faultEnd(fault *adminpb.Fault, now time.Time) string {
	var limits []string
	if count := fault.GetCount(); count > 0 {
		limits = append(limits, fmt.Sprintf("after %d more", count))
	}
	if until := fault.GetUntil(); until != nil {
		limits = append(limits, "in "+until.AsTime().Sub(now).Round(time.Second).String())
	}
	return cmp.Or(strings.Join(limits, ", or "), "when cleared")
}
