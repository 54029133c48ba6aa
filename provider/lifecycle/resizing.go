package lifecycle

// resizing gives a clone, which has never run, its own CPUs, memory and disk.
func resizing(*Machine, Observed) Action { return take(Step{Work: Resize, Then: Preparing}) }
