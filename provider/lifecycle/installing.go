package lifecycle

import "cmp"

// installing checks a launched VM's first boot and, unless it joins by itself, gives it containerd and kubeadm.
func installing(m *Machine, o Observed) Action {
	switch {
	case m.Role == RoleTemplate:
		return cmp.Or(boot(m, o), take(Step{Work: Install, Then: Sealing}))
	case o.Failed == Install && o.Node.TakesPods():
		// A self-joining image has become a node in spite of its first boot's errors.
		return enter(Preparing)
	default:
		return cmp.Or(boot(m, o), take(Step{Work: Install, Then: Preparing}))
	}
}
