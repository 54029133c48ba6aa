package lifecycle

// cloning lasts while Multipass copies the template's disk.
func cloning(_ *Machine, o Observed) Action { return awaitCreation(o) }
