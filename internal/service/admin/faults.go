package admin

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"multipass-autoscaler/proto/adminpb"
)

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
