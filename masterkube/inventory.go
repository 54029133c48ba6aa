package masterkube

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"multipass-autoscaler/internal/driver/kubeadm"
	"multipass-autoscaler/internal/service/server"
	"multipass-autoscaler/proto/adminpb"
	"multipass-autoscaler/provider"
)

// Inventory describes what Down would delete, one thing on each line.
func (c Cluster) Inventory(ctx context.Context) ([]string, error) {
	if !provider.HasStore(c.Dir) {
		return nil, nil
	}
	vms, err := c.describeRunning(ctx)
	if errors.Is(err, server.ErrNotRunning) {
		vms, err = c.describeStored()
	}
	if r, _ := c.readRecord(); r != nil && r.Context != nil {
		vms = append(vms, "the context "+r.Context.Name+" in "+r.Context.File)
	}
	return append(vms, "its files in "+c.Dir), err
}

func (c Cluster) describeRunning(ctx context.Context) (lines []string, err error) {
	client, err := server.Dial(ctx, c.Dir)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	status, err := client.Status(ctx, &adminpb.StatusRequest{})
	held, _ := client.LocalData(ctx, &adminpb.LocalDataRequest{}) // Every disk goes, whether or not we can say what is on it.
	data := map[string]string{}
	for _, instance := range status.GetInstances() {
		data[instance.GetName()] = held.GetNodes()[instance.GetId()]
	}
	for _, machine := range status.GetMachines() {
		lines = append(lines, describeVM(machine.GetName(), machine.GetHost(), machine.GetRole(), data[machine.GetName()]))
	}
	return lines, err
}

func (c Cluster) describeStored() (lines []string, err error) {
	drivers, err := c.drivers(kubeadm.Ranges{})
	if err != nil {
		return nil, err
	}
	machines, err := provider.Inventory(drivers.Options)
	for _, machine := range machines {
		lines = append(lines, describeVM(machine.Name, machine.Host, string(machine.Role), ""))
	}
	return lines, err
}

func describeVM(name, host, role, data string) string {
	if host != "" {
		name += " on " + host
	}
	return strings.TrimSuffix(fmt.Sprintf("the %s VM %s, with the data of %.200s", role, name, data), ", with the data of ")
}
