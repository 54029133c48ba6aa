package lifecycle

// removing pays the debts. The VM goes before its Node, so that no kubelet is left to register again.
func removing(m *Machine, o Observed) Action {
	switch {
	case m.Owes.VM && o.Host == HostAway:
		return enter(Deferred)
	case m.Owes.VM:
		return do(DeleteVM)
	case m.Owes.Node:
		return do(DeleteNode)
	case m.Owes.Token, o.Busy(), o.Asking != NoWork:
		return wait("removing")
	case !m.Unanswered.IsZero():
		return enter(Watching)
	default:
		return enter(Gone)
	}
}
