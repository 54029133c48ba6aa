//go:build linux

package daemon

import (
	"maps"
	"slices"
)

// The drivers whose habits the daemon has. Those of the two for Windows follow Multipass's source.
const (
	QEMU = "qemu"
	// HyperV notices a shutdown from inside, but does not write it down.
	HyperV = "hyperv"
	// HCS calls a VM Running as soon as it has power, and refuses to suspend one that is stopped.
	HCS = "hcs"
)

// SetDriver changes the driver and keeps the instances, as the migration from HyperV to HCS does.
func (d *Daemon) SetDriver(driver string) error {
	return d.request(func() error {
		d.driver = driver
		return nil
	})
}

// RestartHost cuts every guest's power, and boots those that the daemon had written down as running.
func (d *Daemon) RestartHost() error {
	return d.request(func() error {
		return each(slices.Collect(maps.Values(d.instances)), func(vm *instance) error {
			if vm.state() != running && (d.driver != HyperV || !vm.savedAsRunning) {
				return nil
			}
			vm.powerOff()
			return d.reboot(vm)
		})
	})
}
