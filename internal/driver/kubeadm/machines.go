// Package kubeadm makes Kubernetes nodes of Multipass VMs, by running scripts in their guests.
package kubeadm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/multipass"
	"multipass-autoscaler/provider"
)

// Options says what goes into every guest.
type Options struct {
	Config   *config.Config
	StateDir string
	// Version is that of Kubernetes: "1.36.8", or "1.36" for the newest patch release.
	Version string
	// ImageRepository is empty for kubeadm's default.
	ImageRepository string
	// Images are pulled beside kubeadm's and the config's.
	Images []string
	// BridgeNetwork has containerd give pods their addresses from the Node's range, so that the
	// first pod waits for no DaemonSet. Any CNI that the cluster installs is then ignored.
	BridgeNetwork bool
}

// Machines implements provider.Machines.
type Machines struct {
	*Runner
	config     *config.Config
	install    Script
	ownNetwork bool
}

// NewMachines checks the options, and runs nothing.
func NewMachines(options Options) (*Machines, error) {
	install, err := newInstall(options)
	if err != nil {
		return nil, err
	}
	runner := NewRunner(options.Config, options.StateDir)
	return &Machines{Runner: runner, config: options.Config, install: install, ownNetwork: options.BridgeNetwork}, nil
}

// Backend implements provider.Machines.
func (m *Machines) Backend(ctx context.Context) (provider.Backend, error) {
	driver, err := m.client.Driver(ctx)
	if err != nil {
		return provider.Backend{}, err
	}
	version, err := m.client.Version(ctx)
	switch {
	case err != nil:
		return provider.Backend{}, err
	case version.Daemon == "":
		return provider.Backend{}, &multipass.Error{Verb: "version", Kind: multipass.ErrDaemonDown}
	case !version.Supported():
		return provider.Backend{}, fmt.Errorf("release %s of Multipass is too old; upgrade to 1.14 or newer", version.Daemon)
	}
	return provider.Backend{Driver: driver, CanClone: version.CanClone(driver), Succeeds: multipass.Predecessor(driver), Unfit: Unfit(driver)}, nil
}

// Unfit says why a driver's VMs cannot be nodes, if they cannot.
func Unfit(driver string) string {
	if driver == "virtualbox" {
		return "the virtualbox driver has no bridge: its guests reach neither each other nor the host"
	}
	return ""
}

// List implements provider.Machines.
func (m *Machines) List(ctx context.Context) (map[string]provider.Power, error) {
	states, err := m.client.List(ctx)
	if err != nil {
		return nil, err
	}
	powers := make(map[string]provider.Power, len(states))
	for vm, state := range states {
		powers[vm] = power(state)
	}
	return powers, nil
}

func power(state multipass.State) provider.Power {
	switch state {
	case multipass.Running:
		return provider.PowerRunning
	case multipass.Stopped:
		return provider.PowerStopped
	case multipass.Suspended:
		return provider.PowerSuspended
	case multipass.Deleted:
		return provider.PowerDeleted
	case multipass.Unavailable:
		return provider.PowerUnavailable
	default:
		return provider.PowerUnknown
	}
}

// Launch implements provider.Machines.
func (m *Machines) Launch(ctx context.Context, vm string, group config.NodeGroup) error {
	userData, err := m.userData(group)
	if err != nil {
		return markedError{err, provider.ErrNotCreated}
	}
	if driver, _ := m.client.Driver(ctx); Unfit(driver) != "" {
		return markedError{errors.New(Unfit(driver)), provider.ErrNotCreated}
	}
	spec := multipass.Spec{
		Name: vm, Image: group.Image, UserData: userData,
		CPUs: group.CPUs, Memory: int64(group.Memory), Disk: int64(group.Disk),
	}
	return creationError(repeatOn(ctx, multipass.ErrNoCatalogue, m.timeouts.Answer(), func() error { return m.client.Launch(ctx, spec) }))
}

// Clone implements provider.Machines.
func (m *Machines) Clone(ctx context.Context, template, vm string) error {
	return creationError(m.client.Clone(ctx, template, vm))
}

// Resize implements provider.Machines.
func (m *Machines) Resize(ctx context.Context, vm string, from, to config.Shape) (err error) {
	if to.CPUs != from.CPUs {
		err = m.client.SetCPUs(ctx, vm, to.CPUs)
	}
	if err == nil && to.Memory != from.Memory {
		err = m.client.SetMemory(ctx, vm, int64(to.Memory))
	}
	if err == nil && to.Disk != from.Disk {
		err = m.client.SetDisk(ctx, vm, int64(to.Disk))
	}
	return vmError(err)
}

// Mount implements provider.Machines.
func (m *Machines) Mount(ctx context.Context, vm, hostDir, guestDir string) error {
	return vmError(m.client.Mount(ctx, vm, hostDir, guestDir))
}

// ResetMounts implements provider.Machines.
func (m *Machines) ResetMounts(ctx context.Context, vm string) error {
	return vmError(m.client.ResetMounts(ctx, vm))
}

// LoadImage implements provider.Machines.
func (m *Machines) LoadImage(ctx context.Context, vm, archive string) error {
	file, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer file.Close()
	return m.do(ctx, vm, Script{Name: "load-image", Body: loadImageScript, Stdin: file})
}

// Start implements provider.Machines.
func (m *Machines) Start(ctx context.Context, vm string) error {
	return vmError(m.client.Start(ctx, vm))
}

// PowerOff implements provider.Machines.
func (m *Machines) PowerOff(ctx context.Context, vm string) error {
	driver, err := m.client.Driver(ctx)
	if err != nil {
		return err
	}
	// Multipass's own stop holds up every other command, so it serves only where nothing else lasts.
	fromInside := !multipass.ForgetsShutdown(driver)
	err = m.do(ctx, vm, Script{Name: "power-off", Body: powerOffScript, Env: map[string]string{"FROM_INSIDE": strconv.FormatBool(fromInside)}})
	switch {
	case errors.Is(err, multipass.ErrNotRunning):
		return nil
	case err != nil || fromInside:
		return err
	}
	return vmError(m.client.Stop(ctx, vm))
}

// SetClock implements provider.Machines.
func (m *Machines) SetClock(ctx context.Context, vm string) error {
	return m.do(ctx, vm, Script{Name: "set-clock", Body: "set_clock"})
}

// CutPower implements provider.Machines.
func (m *Machines) CutPower(ctx context.Context, vm string) error {
	return vmError(m.client.ForceStop(ctx, vm))
}

// Delete implements provider.Machines.
func (m *Machines) Delete(ctx context.Context, vm string) error {
	err := m.client.Purge(ctx, vm)
	if errors.Is(err, multipass.ErrExists) {
		return markedError{err, provider.ErrStillCreating}
	}
	return vmError(err)
}

// do runs a script that has no output.
func (m *Machines) do(ctx context.Context, vm string, script Script) error {
	_, err := m.Run(ctx, vm, script)
	return vmError(err)
}
