package masterkube

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"multipass-autoscaler/provider"
)

// wake starts the VMs of a cluster that has any. The provider must not be running yet.
func (s *setup) wake(ctx context.Context) error {
	machines := s.server.Provider().Status().Machines
	isControlPlane := func(m provider.MachineStatus) bool { return m.Name == s.record.ControlPlane }
	if s.record.Address.IsValid() && !slices.ContainsFunc(machines, isControlPlane) {
		return s.controlPlaneLost()
	}
	if len(machines) == 0 {
		return nil
	}
	return s.Report.Step("Starting the VMs", func() (remark string, err error) {
		if s.justBooted, err = s.awaitBoot(ctx, s.guests, s.record.ControlPlane); err != nil {
			return "", err
		}
		// One broken node must not keep the cluster down. A broken control plane fails the next step.
		if err := s.server.Provider().Resume(ctx); errors.Is(err, provider.ErrNoRoom) {
			return "", err
		} else if err != nil && ctx.Err() == nil {
			s.Report.Warn("Could not start " + err.Error())
		}
		return "", ctx.Err()
	})
}

// awaitBoot waits for a VM that is on its way up or down, as after a reboot of the host or an
// interrupted start. Such a VM can be neither started nor used.
func (c Cluster) awaitBoot(ctx context.Context, machines provider.Machines, vm string) (wasDown bool, err error) {
	err = retry(ctx, c.timeouts().Boot(), func(ctx context.Context) error {
		powers, err := machines.List(ctx)
		if err != nil {
			return permanentError{err}
		}
		wasDown = wasDown || powers[vm] != provider.PowerRunning
		if powers[vm] == provider.PowerUnavailable {
			return permanentError{fmt.Errorf("the zone of %s is disabled; see `multipass zones`, and run `multipass enable-zones`", vm)}
		}
		if powers[vm] != provider.PowerUnknown {
			return nil
		}
		c.Report.Working("waiting for " + vm)
		return fmt.Errorf("%[1]s does not finish booting; run `multipass stop --force %[1]s`, and try again", vm)
	})
	return wasDown, err
}
