// Package host makes and powers the VMs of one Multipass daemon.
package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/retry"
	"multipass-autoscaler/internal/driver/budget"
	"multipass-autoscaler/internal/driver/guest"
	"multipass-autoscaler/multipass"
	"multipass-autoscaler/provider"
	"multipass-autoscaler/provider/lifecycle"
)

// Host implements provider.Host.
type Host struct {
	config *config.Config
	at     config.Host
	client *multipass.Client
}

// New runs nothing.
func New(cfg *config.Config, at config.Host) *Host { return &Host{cfg, at, NewClient(cfg, at)} }

// NewClient returns the Multipass client of a host.
func NewClient(cfg *config.Config, at config.Host) *multipass.Client {
	command := cfg.Multipass.Command
	if !at.Local() {
		command = cmp.Or(at.Command, config.Default().Multipass.Command)
	}
	return multipass.New(multipass.Options{
		Command:     command,
		SSH:         at.SSH,
		Timeout:     cfg.Multipass.Timeouts.Command,
		BootTimeout: cfg.Multipass.Timeouts.Launch,
		Secrets:     cfg.Source.Secrets,
	})
}

// Backend implements provider.Host.
func (h *Host) Backend(ctx context.Context) (provider.Backend, error) {
	backend, err := h.askDaemon(ctx)
	if err != nil || h.at.Local() {
		return backend, vmError(err)
	}
	machine, err := h.client.Machine(ctx)
	backend.Arch, backend.Share = machine.Arch, budget.DefaultShare(config.Size(machine.Memory), config.Size(machine.FreeDisk))
	return backend, vmError(err)
}

func (h *Host) askDaemon(ctx context.Context) (provider.Backend, error) {
	// Unlike version, this fails when the daemon is down or does not trust us.
	driver, err := h.client.Driver(ctx)
	if err != nil {
		return provider.Backend{}, err
	}
	version, err := h.client.Version(ctx)
	switch {
	case err != nil:
		return provider.Backend{}, err
	case version.Daemon == "":
		return provider.Backend{}, &multipass.Error{Verb: "version", Kind: multipass.ErrDaemonDown}
	case !version.Supported():
		return provider.Backend{}, &multipass.Error{Verb: "version", Kind: multipass.ErrTooOld, Detail: "release " + version.Daemon + " is too old"}
	}
	return provider.Backend{
		Driver: driver, Release: version.Daemon, Arch: runtime.GOARCH, CanClone: version.CanClone(driver), NeedsStop: multipass.ForgetsShutdown(driver),
		// A guest that wakes would go on using an address of the bridged network, which may be another machine's by then.
		SuspendsWell: multipass.SuspendsWell(driver) && h.at.Network == "", Succeeds: multipass.Predecessor(driver), Unfit: h.checkFit(driver),
	}, nil
}

func (h *Host) checkFit(driver string) error {
	err := multipass.CheckBridge(driver, h.at.Network)
	if slices.ContainsFunc(h.config.NodeGroups, func(g config.NodeGroup) bool { return g.Standby.Suspended > 0 && g.MayUse(h.at) }) {
		err = cmp.Or(err, multipass.CheckSuspend(driver))
	}
	return err
}

var powers = map[multipass.State]lifecycle.Power{
	multipass.Running:     lifecycle.PowerRunning,
	multipass.Stopped:     lifecycle.PowerStopped,
	multipass.Suspended:   lifecycle.PowerSuspended,
	multipass.Deleted:     lifecycle.PowerDeleted,
	multipass.Unavailable: lifecycle.PowerUnavailable,
}

// List implements provider.Host.
func (h *Host) List(ctx context.Context) (map[string]lifecycle.Power, error) {
	states, err := h.client.List(ctx)
	listing := make(map[string]lifecycle.Power, len(states))
	for vm, state := range states {
		listing[vm] = cmp.Or(powers[state], lifecycle.PowerUnknown)
	}
	return listing, vmError(err)
}

// Launch implements provider.Host.
func (h *Host) Launch(ctx context.Context, vm string, group config.NodeGroup) error {
	driver, _ := h.client.Driver(ctx) // A daemon that does not answer fails the launch too.
	userData, err := userData(h.config, group)
	if err := cmp.Or(err, multipass.CheckBridge(driver, group.Network)); err != nil {
		return provider.Mark(err, provider.ErrNotCreated)
	}
	spec := multipass.Spec{
		Name: vm, Image: group.Image, Network: group.Network, UserData: userData,
		CPUs: group.CPUs, Memory: int64(group.Memory), Disk: int64(group.Disk),
	}
	launch := func(ctx context.Context) error { return h.client.Launch(ctx, spec) }
	return creationError(retry.While(ctx, multipass.ErrNoCatalogue, h.config.Multipass.Timeouts.Answer(), launch))
}

// Clone implements provider.Host.
func (h *Host) Clone(ctx context.Context, template, vm string) error {
	return creationError(h.client.Clone(ctx, template, vm))
}

// Resize implements provider.Host.
func (h *Host) Resize(ctx context.Context, vm string, from, to config.Shape) (err error) {
	if to.CPUs != from.CPUs {
		err = h.client.SetCPUs(ctx, vm, to.CPUs)
	}
	if err == nil && to.Memory != from.Memory {
		err = h.client.SetMemory(ctx, vm, int64(to.Memory))
	}
	if err == nil && to.Disk != from.Disk {
		err = h.client.SetDisk(ctx, vm, int64(to.Disk))
	}
	return vmError(err)
}

// Mount implements provider.Host. It goes on past a failure. Multipass may take a mount for active, or have dropped it.
func (h *Host) Mount(ctx context.Context, vm string, mounts map[string]string) (failures error) {
	if err := h.client.ResetMounts(ctx, vm); err != nil {
		failures = fmt.Errorf("resetting the mounts: %w", err)
	}
	for _, hostDir := range slices.Sorted(maps.Keys(mounts)) {
		if err := h.client.Mount(ctx, vm, hostDir, mounts[hostDir]); err != nil {
			failures = errors.Join(failures, fmt.Errorf("mounting %s: %w", hostDir, err))
		}
	}
	return failures
}

// Start implements provider.Host.
func (h *Host) Start(ctx context.Context, vm string) error { return vmError(h.client.Start(ctx, vm)) }

// Suspend implements provider.Host. It asks for the state, as Multipass reports no failure to save the memory.
func (h *Host) Suspend(ctx context.Context, vm string) error {
	if err := h.client.Suspend(ctx, vm); err != nil {
		return vmError(err)
	}
	states, err := h.client.List(ctx)
	if err == nil && states[vm] != multipass.Suspended {
		return fmt.Errorf("after `multipass suspend`, the VM's state is %q", states[vm])
	}
	return vmError(err)
}

// Resume implements provider.Host.
func (h *Host) Resume(ctx context.Context, vm string) error {
	return vmError(h.client.StartWithin(ctx, vm, h.config.Multipass.Timeouts.Answer()))
}

// Stop implements provider.Host.
func (h *Host) Stop(ctx context.Context, vm string, force bool) error {
	if force {
		return vmError(h.client.ForceStop(ctx, vm))
	}
	return vmError(h.client.Stop(ctx, vm))
}

// Delete implements provider.Host.
func (h *Host) Delete(ctx context.Context, vm string) error {
	err := h.client.Purge(ctx, vm)
	if errors.Is(err, multipass.ErrExists) {
		return provider.Mark(err, provider.ErrStillCreating)
	}
	return vmError(err)
}

// Exec returns the guest.Exec of all hosts. Multipass would start a VM that is stopped, so it first reads a file.
// That starts nothing, and unlike a listing it also fails for a guest that is about to stop.
func Exec(cfg *config.Config) guest.Exec {
	return func(ctx context.Context, at config.Host, vm string, argv ...string) (string, error) {
		client := NewClient(cfg, at)
		if err := client.Probe(ctx, vm); err != nil {
			return "", vmError(err)
		}
		output, err := client.Exec(ctx, vm, argv...)
		return output, vmError(err)
	}
}
