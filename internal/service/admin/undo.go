package admin

import (
	"fmt"

	"multipass-autoscaler/proto/adminpb"
)

// UndoNote says how the autoscaler is likely to undo a change of size, if it is.
func UndoNote(status *adminpb.StatusResponse, group string, scaled *adminpb.ScaleResponse) string {
	switch {
	case !status.GetAutoscalerRuns():
		return ""
	case scaled.GetTo() < scaled.GetFrom():
		return "the autoscaler is running, and adds nodes again if pods are left with no room."
	case scaled.GetTo() > max(scaled.GetFrom(), FindGroup(status, group).GetMin()):
		return fmt.Sprintf("the autoscaler is running, and removes nodes that no pod needs. To keep them, set min: %d for %s in the config.",
			scaled.GetTo(), group)
	}
	return ""
}
