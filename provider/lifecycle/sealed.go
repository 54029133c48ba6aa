package lifecycle

// sealed powers a template off for good.
func sealed(*Machine, Observed) Action { return take(Step{Work: ShutDown, Then: Cloneable}) }
