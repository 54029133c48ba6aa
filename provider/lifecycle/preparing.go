package lifecycle

// preparing has an installed VM run once, with the loaded images and with its mounts.
func preparing(m *Machine, o Observed) Action {
	// Mounts come only with a start, so a VM that was launched has to stop first.
	lacksMounts := len(m.Mounts) > 0 && !o.Done.Boot
	switch {
	case o.Power != PowerRunning:
		return boot(m, o)
	case o.Busy():
		return wait(o.Doing.String())
	case o.LacksImage:
		return do(LoadImage)
	case lacksMounts && m.Goal == GoalStop:
		return take(Step{Work: ShutDown, Then: Standby})
	case lacksMounts:
		return do(ShutDown)
	case m.Role == RoleControlPlane:
		return enter(Initializing)
	default:
		return enter(Standby)
	}
}
