package lifecycle

import "cmp"

// initializing makes a control plane of a prepared VM. From here on only `down` deletes it.
func initializing(m *Machine, o Observed) Action {
	if o.Power != PowerRunning {
		return cmp.Or(wake(m, o), boot(m, o))
	}
	return cmp.Or(wake(m, o), take(Step{Work: Init, Then: Leading}))
}
