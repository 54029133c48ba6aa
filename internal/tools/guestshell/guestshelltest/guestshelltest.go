// Package guestshelltest stands in for the provider and its VMs. Scripts really run, on this host.
package guestshelltest

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"

	"multipass-autoscaler/internal/driver/guest"
	"multipass-autoscaler/provider"
	"multipass-autoscaler/provider/lifecycle"
)

// ControlPlane is the group of the VM that is to be the control plane.
const ControlPlane = "control-plane"

type vm struct {
	group string
	phase provider.Phase
	turn  *sync.Mutex
}

// VMs implements guestshell.VMs. Its zero value has none.
type VMs struct {
	mu      sync.Mutex
	all     map[string]vm
	changed chan struct{}
}

// Set adds a node, or changes its phase.
func (v *VMs) Set(name, group string, phase provider.Phase) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.all == nil {
		v.all = map[string]vm{}
	}
	turn := v.all[name].turn
	if turn == nil {
		turn = &sync.Mutex{}
	}
	v.all[name] = vm{group, phase, turn}
	if v.changed != nil {
		close(v.changed)
		v.changed = nil
	}
}

// Status has one standby VM beside the nodes.
func (v *VMs) Status() provider.Status {
	v.mu.Lock()
	defer v.mu.Unlock()
	status := provider.Status{Machines: []provider.MachineStatus{{Name: "standby", Role: lifecycle.RoleStandby, Power: lifecycle.PowerRunning}}}
	groups := map[string]bool{}
	for name, vm := range v.all {
		machine := provider.MachineStatus{Name: name, Group: vm.group, Role: lifecycle.RoleControlPlane, Power: lifecycle.PowerRunning}
		if vm.group != ControlPlane {
			machine.Role, groups[vm.group] = lifecycle.RoleNode, true
			status.Instances = append(status.Instances, provider.InstanceStatus{Name: name, Phase: vm.phase})
		}
		status.Machines = append(status.Machines, machine)
	}
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		var group provider.GroupStatus
		group.Name = name
		status.Groups = append(status.Groups, group)
	}
	return status
}

// Changed is closed by the next Set.
func (v *VMs) Changed() <-chan struct{} {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.changed == nil {
		v.changed = make(chan struct{})
	}
	return v.changed
}

// Use lets one caller at a time have a VM.
func (v *VMs) Use(ctx context.Context, name string, use func(context.Context) error) error {
	v.mu.Lock()
	vm, found := v.all[name]
	v.mu.Unlock()
	if !found {
		return provider.ErrUnknownNode
	}
	vm.turn.Lock()
	defer vm.turn.Unlock()
	return use(ctx)
}

// Runner makes a guestshell.Runner of a function.
type Runner func(ctx context.Context, vm string, script guest.Script) ([]byte, error)

// Run calls the function.
func (r Runner) Run(ctx context.Context, vm string, script guest.Script) ([]byte, error) {
	return r(ctx, vm, script)
}

// RunHere is a Runner. As with Multipass, the end of ctx ends the wait but not the script.
func RunHere(ctx context.Context, _ string, script guest.Script) ([]byte, error) {
	var output []byte
	done := make(chan error, 1)
	go func() {
		var err error
		output, err = run(script)
		done <- err
	}()
	select {
	case err := <-done:
		return output, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func run(script guest.Script) ([]byte, error) {
	dir, err := os.MkdirTemp("", "guest-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	for name, content := range script.Files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			return nil, err
		}
	}
	var stderr bytes.Buffer
	cmd := exec.Command("bash", append([]string{"-euo", "pipefail", "-c", script.Body, script.Name}, script.Args...)...)
	cmd.Dir, cmd.Stderr, cmd.Env = dir, &stderr, os.Environ()
	if script.Stdin != nil {
		cmd.Stdin = io.NewSectionReader(script.Stdin, 0, math.MaxInt64)
	}
	for name, value := range script.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%w: %s", err, &stderr)
	}
	return output, nil
}
