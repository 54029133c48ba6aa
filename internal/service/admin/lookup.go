package admin

import (
	"cmp"
	"context"
	"fmt"

	"multipass-autoscaler/proto/adminpb"
	"multipass-autoscaler/provider/lifecycle"
)

// FindNode looks up an instance by its Node's name or its provider ID.
func (c *Client) FindNode(ctx context.Context, name string) (*adminpb.Instance, error) {
	status, err := c.Status(ctx, &adminpb.StatusRequest{})
	if err != nil {
		return nil, err
	}
	for _, instance := range status.GetInstances() {
		if name == NameOf(instance) || name == instance.GetId() {
			return instance, nil
		}
	}
	if machine, ok := machinesByName(status)[name]; ok {
		return nil, fmt.Errorf("%s is a %s VM, not a node of a group; `status` lists the nodes", name, machine.GetRole())
	}
	return nil, fmt.Errorf("cluster %s has no node named %q in any group; `status` lists the nodes", status.GetCluster(), name)
}

// RequireRunning fails unless a VM is the cluster's own, and runs.
func (c *Client) RequireRunning(ctx context.Context, vm string) error {
	status, err := c.Status(ctx, &adminpb.StatusRequest{})
	switch machine := machinesByName(status)[vm]; {
	case err != nil:
		return err
	case machine == nil:
		return fmt.Errorf("cluster %s has no VM named %.80q; `status` lists them", status.GetCluster(), vm)
	case machine.GetPower() != string(lifecycle.PowerRunning):
		return fmt.Errorf("the VM %s is %s", vm, machine.GetPower())
	}
	return nil
}

// FindGroup returns nil if there is no such group.
func FindGroup(status *adminpb.StatusResponse, name string) *adminpb.Group {
	return index(status.GetGroups(), (*adminpb.Group).GetName)[name]
}

func machinesByName(status *adminpb.StatusResponse) map[string]*adminpb.Machine {
	return index(status.GetMachines(), (*adminpb.Machine).GetName)
}

// NameOf gives the provider ID of an instance that has no VM yet.
func NameOf(instance *adminpb.Instance) string {
	return cmp.Or(instance.GetName(), instance.GetId())
}

// noteOn says what an instance waits for, or why it stays. Its VM may be nil.
func noteOn(instance *adminpb.Instance, machine *adminpb.Machine) string {
	return cmp.Or(instance.GetFailure().GetCode(), instance.GetDetail(), machine.GetActivity())
}

func index[T any](values []T, key func(T) string) map[string]T {
	byKey := make(map[string]T, len(values))
	for _, value := range values {
		byKey[key(value)] = value
	}
	return byKey
}
