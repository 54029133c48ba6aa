package lifecycle

import "cmp"

// leading is the control plane in service. Any boot may give it another address, which the nodes then Follow.
func leading(m *Machine, o Observed) Action {
	if o.Power == PowerRunning && (!o.Done.Init || o.Address != m.Endpoint) {
		return cmp.Or(wake(m, o), do(Init))
	}
	return cmp.Or(wake(m, o), upkeep(m, o))
}
