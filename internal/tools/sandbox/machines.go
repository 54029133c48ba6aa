package sandbox

import (
	"context"
	"errors"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/tools/fakenode"
	"multipass-autoscaler/provider"
)

// machines simulates a hypervisor whose VMs boot at once, and whose kubelets are fake nodes.
type machines struct {
	client   kubernetes.Interface
	fleet    *fakenode.Fleet
	version  string
	reserved provider.Reserved

	mu  sync.Mutex
	vms map[string]*machine
}

type machine struct {
	power provider.Power
	// node is what its kubelet registers, and nil until it has joined.
	node *corev1.Node
}

func newMachines(client kubernetes.Interface, fleet *fakenode.Fleet, version string, reserved provider.Reserved) *machines {
	return &machines{client: client, fleet: fleet, version: version, reserved: reserved, vms: map[string]*machine{}}
}

func (*machines) Backend(context.Context) (provider.Backend, error) {
	return provider.Backend{Driver: "sandbox"}, nil
}

func (m *machines) List(context.Context) (map[string]provider.Power, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	listing := make(map[string]provider.Power, len(m.vms))
	for name, vm := range m.vms {
		listing[name] = vm.power
	}
	return listing, nil
}

func (*machines) Recipe(group config.NodeGroup) string { return group.Image }

func (m *machines) Launch(_ context.Context, name string, _ config.NodeGroup) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.vms[name] != nil {
		return provider.ErrNameTaken
	}
	m.vms[name] = &machine{power: provider.PowerRunning}
	return nil
}

func (m *machines) Start(ctx context.Context, name string) error {
	vm, err := m.update(name, func(vm *machine) { vm.power = provider.PowerRunning })
	if err != nil || vm.node == nil {
		return err
	}
	return m.startKubelet(ctx, vm.node)
}

func (m *machines) PowerOff(ctx context.Context, name string) error {
	vm, err := m.update(name, func(vm *machine) { vm.power = provider.PowerStopped })
	if err != nil || vm.node == nil {
		return err
	}
	return m.fleet.ShutDown(ctx, name)
}

func (m *machines) CutPower(_ context.Context, name string) error {
	m.fleet.Abandon(name)
	_, err := m.update(name, func(vm *machine) { vm.power = provider.PowerStopped })
	return err
}

func (m *machines) Delete(_ context.Context, name string) error {
	m.fleet.Abandon(name)
	_, err := m.update(name, func(*machine) { delete(m.vms, name) })
	return err
}

// A simulated VM has no disk, network or clock, so these need only find it.

func (m *machines) Install(_ context.Context, name string, _ config.NodeGroup) error {
	return m.check(name)
}

func (m *machines) Resize(_ context.Context, name string, _, _ config.Shape) error {
	return m.check(name)
}

func (m *machines) Mount(_ context.Context, name, _, _ string) error { return m.check(name) }

func (m *machines) ResetMounts(_ context.Context, name string) error { return m.check(name) }

func (m *machines) Confirm(_ context.Context, name string, _ provider.Needs) error {
	return m.check(name)
}

func (m *machines) SetClock(_ context.Context, name string) error { return m.check(name) }

func (m *machines) LoadImage(_ context.Context, name, _ string) error { return m.check(name) }

// Backend says that there is no cloning, so the provider never calls these.

func (*machines) Seal(context.Context, string) error { return errors.ErrUnsupported }

func (*machines) Clone(context.Context, string, string) error { return errors.ErrUnsupported }

func (m *machines) check(name string) error {
	_, err := m.update(name, func(*machine) {})
	return err
}

// running returns a copy of a VM that takes commands.
func (m *machines) running(name string) (machine, error) {
	vm, err := m.update(name, func(*machine) {})
	if err == nil && vm.power != provider.PowerRunning {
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
