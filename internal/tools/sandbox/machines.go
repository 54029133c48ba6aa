package sandbox

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/tools/fakenode"
	"multipass-autoscaler/provider"
	"multipass-autoscaler/provider/blueprint"
	"multipass-autoscaler/provider/lifecycle"
)

// machines simulates a hypervisor whose kubelets are fake nodes.
type machines struct {
	nothingInside
	fleet    *fakenode.Fleet
	version  string
	reserved blueprint.Reserved

	mu  sync.Mutex
	vms map[string]*machine
}

// nothingInside does the work for a VM that has no disk, network or clock.
type nothingInside struct{}

func (nothingInside) Install(context.Context, string, config.NodeGroup) error { return nil }
func (nothingInside) Mount(context.Context, string, map[string]string) error  { return nil }
func (nothingInside) LoadImage(context.Context, string, provider.Image) error { return nil }
func (nothingInside) Confirm(context.Context, string, provider.Needs) error   { return nil }
func (nothingInside) Tend(context.Context, string, bool) error                { return nil }
func (nothingInside) Prime(context.Context, string) error                     { return nil }
func (nothingInside) Expect(string, config.Host)                              {}
func (nothingInside) HangUp(string)                                           {}
func (nothingInside) Connected(string) bool                                   { return true }
func (nothingInside) Forget(string) error                                     { return nil }
func (nothingInside) Address(string) string                                   { return "" }

// With no cloning, and no control plane of its own, the provider never calls these.

func (nothingInside) Seal(context.Context, string) error           { return errors.ErrUnsupported }
func (nothingInside) Clone(context.Context, string, string) error  { return errors.ErrUnsupported }
func (nothingInside) Follow(context.Context, string, string) error { return errors.ErrUnsupported }
func (nothingInside) Init(context.Context, string, bool) (string, error) {
	return "", errors.ErrUnsupported
}
func (nothingInside) Resize(context.Context, string, config.Shape, config.Shape) error {
	return errors.ErrUnsupported
}

type machine struct {
	host  string
	power lifecycle.Power
	// poweredOn is when its boot began. It is zero for one that has no boot time.
	poweredOn time.Time
	// node is what its kubelet registers, and nil until it has joined.
	node *corev1.Node
}

// simulatedHost has its own share of the machines.
type simulatedHost struct {
	*machines
	id string
}

func (m *machines) on(host config.Host) provider.Host { return simulatedHost{m, host.ID()} }

func (simulatedHost) Backend(context.Context) (provider.Backend, error) {
	return provider.Backend{Driver: "sandbox"}, nil
}

func (h simulatedHost) List(context.Context) (map[string]lifecycle.Power, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	listing := map[string]lifecycle.Power{}
	for name, vm := range h.vms {
		if vm.host == h.id {
			listing[name] = vm.power
		}
	}
	return listing, nil
}

func (h simulatedHost) Launch(_ context.Context, name string, _ config.NodeGroup) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.vms[name] != nil {
		return provider.ErrNameTaken
	}
	h.vms[name] = &machine{host: h.id}
	h.powerOn(h.vms[name])
	return nil
}

func (*machines) Recipe(group config.NodeGroup) string { return group.Image }

func (m *machines) powerOn(vm *machine) {
	if vm.power != lifecycle.PowerRunning && m.fleet.Begun() {
		vm.poweredOn = time.Now()
	}
	vm.power = lifecycle.PowerRunning
}

func (m *machines) Start(ctx context.Context, name string) error {
	vm, err := m.update(name, m.powerOn)
	if err != nil || vm.node == nil {
		return err
	}
	return m.startKubelet(ctx, vm.node)
}

func (m *machines) Suspend(_ context.Context, name string) error {
	_, err := m.update(name, func(vm *machine) { vm.power = lifecycle.PowerSuspended })
	return err
}

// Resume does not begin the boot time again.
func (m *machines) Resume(_ context.Context, name string) error {
	_, err := m.update(name, func(vm *machine) { vm.power = lifecycle.PowerRunning })
	return err
}

func (m *machines) ShutDown(ctx context.Context, name string, _ bool) error {
	vm, err := m.update(name, func(vm *machine) { vm.power = lifecycle.PowerStopped })
	if err != nil || vm.node == nil {
		return err
	}
	return m.fleet.ShutDown(ctx, name)
}

func (m *machines) Stop(_ context.Context, name string, _ bool) error {
	m.fleet.Abandon(name)
	_, err := m.update(name, func(vm *machine) { vm.power = lifecycle.PowerStopped })
	return err
}

func (m *machines) Delete(_ context.Context, name string) error {
	m.fleet.Abandon(name)
	m.fleet.ClearAway(name)
	_, err := m.update(name, func(*machine) { delete(m.vms, name) })
	return err
}

// running returns a copy of a VM that takes commands.
func (m *machines) running(name string) (machine, error) {
	vm, err := m.update(name, func(*machine) {})
	if err == nil && vm.power != lifecycle.PowerRunning {
		err = fmt.Errorf("%s is not running", name)
	}
	return vm, err
}

// update changes a VM under the lock, and returns a copy of it.
func (m *machines) update(name string, change func(*machine)) (machine, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	vm := m.vms[name]
	if vm == nil {
		return machine{}, provider.ErrNoSuchVM
	}
	change(vm)
	return *vm, nil
}
