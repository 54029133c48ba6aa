package admin

import (
	"fmt"
	"time"

	"multipass-autoscaler/proto/adminpb"
)

// autoscalerSilence is several times the autoscaler's default scan interval.
const autoscalerSilence = time.Minute

// AutoscalerRuns reports whether an autoscaler has called lately.
func AutoscalerRuns(status *adminpb.StatusResponse, now time.Time) bool {
	return now.Sub(status.GetLastRefresh().AsTime()) <= autoscalerSilence
}

// UndoNote says how the autoscaler is likely to undo a change of size, if it is.
func UndoNote(status *adminpb.StatusResponse, group string, scaled *adminpb.ScaleResponse, now time.Time) string {
	switch {
	case !AutoscalerRuns(status, now):
		return ""
	case scaled.GetTo() < scaled.GetFrom():
		return "the autoscaler is running, and adds nodes again if pods are left with no room."
	case scaled.GetTo() > max(scaled.GetFrom(), FindGroup(status, group).GetMin()):
		return fmt.Sprintf("the autoscaler is running, and removes nodes that no pod needs. To keep them, set min: %d for %s in the config.",
			scaled.GetTo(), group)
	}
	return ""
}
