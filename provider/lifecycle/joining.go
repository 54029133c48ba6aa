package lifecycle

import "cmp"

// joining lasts until the kubelet has registered a Node.
func joining(m *Machine, o Observed) Action {
	switch {
	case o.Node.Exists:
		return enter(Admitting)
	case o.Power != PowerRunning:
		return boot(m, o)
	case m.SelfJoining, o.Done.Join:
		return wait("waiting for the kubelet to register")
	default:
		return cmp.Or(invite(m, o), do(Join))
	}
}

func invite(m *Machine, o Observed) Action {
	if m.SelfJoining || o.Invited {
		return nothing
	}
	return do(Invite)
}
