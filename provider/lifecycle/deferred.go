package lifecycle

// deferred is a removal that waits for its host. The Node goes now, so that nobody else has to wait, and its debt
// stays, as the kubelet may register again.
func deferred(m *Machine, o Observed) Action {
	switch {
	case o.Host == HostAnswers, !m.Owes.VM:
		return enter(Removing)
	case o.Node.Exists:
		return do(DropNode)
	default:
		return wait("it is deleted when its host is back")
	}
}
