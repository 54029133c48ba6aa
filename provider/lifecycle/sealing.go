package lifecycle

import "cmp"

// sealing takes out of a template all that its clones must not share.
func sealing(m *Machine, o Observed) Action {
	return cmp.Or(boot(m, o), take(Step{Work: Seal, Then: Sealed}))
}
