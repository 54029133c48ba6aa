package lifecycle

// cloneable is where a template rests.
func cloneable(_ *Machine, o Observed) Action {
	if o.Power == PowerRunning && !o.Busy() {
		return replace("the template was booted, so its clones would share an identity")
	}
	return wait("it is ready to be cloned")
}
