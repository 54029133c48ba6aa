package lifecycle

// upkeep is what any guest needs for as long as it runs.
func upkeep(m *Machine, o Observed) Action {
	switch {
	case o.Power != PowerRunning:
		return nothing
	case isBehind(m, o):
		return do(Follow)
	case o.LacksImage:
		return do(LoadImage)
	case !o.Done.Tend, !o.Connected:
		return do(Tend)
	default:
		return nothing
	}
}

// isBehind reports whether a node knows an address that the control plane has left.
func isBehind(m *Machine, o Observed) bool {
	return m.Owes.Node && o.Cluster.Endpoint != "" && m.Endpoint != o.Cluster.Endpoint
}

// admission lets pods onto a new Node once its guest has confirmed that they would work there.
// A node with mounts is confirmed again after each boot.
func admission(m *Machine, o Observed) Action {
	switch {
	case o.Done.Confirm && o.Node.Unadmitted:
		return do(Admit)
	case o.Done.Confirm, o.Power != PowerRunning:
		return nothing
	case o.Node.Unadmitted && o.Node.Ready, o.Node.Exists && !o.Node.Unadmitted && len(m.Mounts) > 0:
		return do(Confirm)
	default:
		return nothing
	}
}

// nodeUpkeep is upkeep for a machine that has become a node. If somebody deletes its Node, it gets a new one.
func nodeUpkeep(m *Machine, o Observed) Action {
	if o.Cluster.Attached && o.Power == PowerRunning && !o.Node.Exists && !isBehind(m, o) {
		return do(Reregister).saying("its Node was deleted; registering again")
	}
	return upkeep(m, o).and(admission(m, o))
}
