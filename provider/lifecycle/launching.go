package lifecycle

// launching lasts while Multipass makes a VM from the stock image, and boots it.
func launching(m *Machine, o Observed) Action {
	if o.Busy() || !m.Owes.Node {
		return awaitCreation(o)
	}
	// The launch was interrupted, but a self-joining image may be a node already, even if the last listing lacks it.
	switch {
	case o.Power == PowerUnknown, o.Power == PowerUnchecked:
		return wait("the VM is " + o.Power.String())
	case o.Power != PowerAbsent && o.Power != PowerDeleted, o.Check == NodeWorks:
		return enter(Installing)
	case o.Check == Unasked:
		return do(CheckNode)
	default:
		return awaitCreation(o)
	}
}

// awaitCreation finds no work under way only after a restart of the provider. The command may yet run in the
// daemon, so to ask again under this name could make two VMs.
func awaitCreation(o Observed) Action {
	if o.Busy() {
		return wait(o.Doing.String())
	}
	return replace("its creation was interrupted")
}
