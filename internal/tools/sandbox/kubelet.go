package sandbox

import (
	"context"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"multipass-autoscaler/provider"
	"multipass-autoscaler/provider/blueprint"
)

func (m *machines) Join(ctx context.Context, name string, registration blueprint.Registration, _ provider.Invitation, _ string) error {
	vm, err := m.running(name)
	if err != nil {
		return err
	}
	// The boot ends only here, so that our own steps are a part of its time, and do not add to it.
	select {
	case <-time.After(time.Until(vm.poweredOn.Add(registration.Group.BootTime))):
	case <-ctx.Done():
		return ctx.Err()
	}
	node := m.describe(name, registration)
	if _, err := m.update(name, func(vm *machine) { vm.node = node }); err != nil {
		return err
	}
	return m.startKubelet(ctx, node)
}

func (m *machines) Reregister(ctx context.Context, name string) error {
	vm, err := m.running(name)
	if err != nil {
		return err
	}
	if vm.node == nil {
		return fmt.Errorf("%s has never joined", name)
	}
	return m.startKubelet(ctx, vm.node)
}

// startKubelet registers the Node unless it is still there, as a real kubelet does.
func (m *machines) startKubelet(ctx context.Context, node *corev1.Node) error {
	err := m.fleet.Register(ctx, node)
	if apierrors.IsAlreadyExists(err) {
		return m.fleet.Resume(ctx, node.Name)
	}
	return err
}

// describe gives the guest all of its VM's memory and disk. A real guest has somewhat less.
func (m *machines) describe(name string, registration blueprint.Registration) *corev1.Node {
	arch := registration.Group.Arch
	labels := blueprint.KubeletLabels(name, arch)
	maps.Copy(labels, registration.Labels)
	capacity, allocatable := m.reserved.Offer(registration.Group)
	return &corev1.Node{
		Name: name, Labels: labels,
		Spec: corev1.NodeSpec{ProviderID: registration.ProviderID, Taints: registration.Taints},
		Status: corev1.NodeStatus{
			Capacity:    capacity,
			Allocatable: allocatable,
			NodeInfo: corev1.NodeSystemInfo{
				KubeletVersion: "v" + m.version, OSImage: "simulated", OperatingSystem: "linux", Architecture: arch,
			},
		},
	}
}
