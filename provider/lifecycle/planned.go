package lifecycle

// planned has a name and a share of the budget. Multipass has not heard of it.
func planned(_ *Machine, o Observed) Action {
	switch o.Template {
	case TemplateComing:
		return wait("waiting for the template")
	case TemplateReady:
		return take(Step{Work: Clone, During: Cloning, Then: Resizing})
	default:
		return take(Step{Work: Launch, During: Launching, Then: Installing})
	}
}
