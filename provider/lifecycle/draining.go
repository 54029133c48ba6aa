package lifecycle

import "time"

// deadAfter keeps a moment's NotReady, as after a boot or a host's sleep, from overriding a disruption budget.
const deadAfter = time.Minute

// draining moves a node's pods away. A budget can hold it for ever, unless the node is dead or the removal forced.
func draining(m *Machine, o Observed) Action {
	drain := func(work Work) Action { return take(Step{Work: work, Then: Removing}).and(upkeep(m, o)) }
	switch {
	case !o.Cluster.Attached:
		// The VM may be off only because the whole cluster was, which must override no budget.
		return boot(m, o).saying("waiting for the API server")
	case o.Power == PowerStopped && !o.Busy():
		return enter(Removing)
	case m.Goal == GoalForceRemove:
		return drain(ForceDrain)
	case !o.Node.Ready && o.Node.NotReadyFor > deadAfter && (!o.Done.Boot || o.PowerFor > deadAfter):
		return drain(DrainIfReady)
	default:
		return drain(Drain)
	}
}
