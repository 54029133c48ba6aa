package lifecycle

// stranded is a node whose host sleeps or is cut off. It keeps its disk and its place in the target, but another
// node may be made in its stead, and its pods go when their tolerations run out.
func stranded(m *Machine, o Observed) Action {
	switch {
	case m.Goal == GoalStop:
		return enter(Stopping)
	case o.Host == HostAnswers, o.Node.Exists && !o.Node.Silent:
		return enter(Held)
	case o.Node.Exists && (!o.Node.Secured || !o.Node.Evicting):
		return do(Strand).saying("its host is away")
	default:
		return wait("its host is away")
	}
}

// cutOff needs both signs: a node whose kubelet reports runs its pods, whatever has become of the way to Multipass.
func cutOff(o Observed) bool {
	return o.Host == HostAway && o.Cluster.Attached && (o.Node.Silent || !o.Node.Exists)
}
