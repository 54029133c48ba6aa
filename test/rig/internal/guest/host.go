//go:build linux

// Package guest runs systemd in namespaces on a disk image, as a hypervisor runs a VM.
package guest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"

	"multipass-autoscaler/test/rig/internal/cgroup"
	"multipass-autoscaler/test/rig/internal/lock"
)

// boots numbers the guests of all hosts.
var boots atomic.Int64

// Host boots guests.
type Host struct {
	// Firmware is the path of the program that calls RunFirmware.
	Firmware string
	Cgroup   cgroup.Group
	// Namespace names the network namespace of its bridges. It is empty for that of this process.
	Namespace string

	running sync.Map
}

// Spec describes one boot.
type Spec struct {
	Name string
	Disk string
	// Seed is a directory of cloud-init's NoCloud files.
	Seed    string
	CPUs    int
	Memory  int64
	Address netip.Prefix
	// Bridged is zero unless the guest has a second interface, on the LAN.
	Bridged netip.Prefix
}

// firmwareInput is what the firmware waits for on its standard input.
type firmwareInput struct {
	Spec
	Cgroup cgroup.Group
}

// Boot powers a guest on, and returns once systemd runs.
func (h *Host) Boot(spec Spec) (*Guest, error) {
	link := fmt.Sprint("guest", boots.Add(1))
	g := &Guest{host: h, link: link, bridged: spec.Bridged.Addr(), cgroup: h.Cgroup.Child(link), address: spec.Address.Addr(), off: make(chan struct{})}
	firmware := exec.Command(h.Firmware)
	firmware.SysProcAttr = &syscall.SysProcAttr{
		Setsid:     true,
		Cloneflags: syscall.CLONE_NEWPID | syscall.CLONE_NEWNS | syscall.CLONE_NEWNET | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC,
	}
	input, inputErr := firmware.StdinPipe()
	complaints, complaintsErr := firmware.StderrPipe()
	if err := errors.Join(inputErr, complaintsErr); err != nil {
		return nil, err
	}
	if err := firmware.Start(); err != nil {
		return nil, err
	}
	g.init = firmware.Process
	err := g.handOver(spec, input, complaints)
	h.running.Store(spec.Name, g)
	go func() {
		_ = firmware.Wait() // A power cut is no error.
		g.status = firmware.ProcessState.ExitCode()
		h.running.CompareAndDelete(spec.Name, g)
		g.release(spec.Disk)
	}()
	if err != nil {
		g.PowerOff()
		return nil, fmt.Errorf("booting %s: %w", spec.Name, err)
	}
	return g, nil
}

// Guest finds a guest that has power.
func (h *Host) Guest(name string) (*Guest, error) {
	if g, ok := h.running.Load(name); ok {
		return g.(*Guest), nil
	}
	return nil, fmt.Errorf("no guest named %q has power", name)
}

func (g *Guest) handOver(spec Spec, input io.Writer, complaints io.Reader) error {
	if err := g.cgroup.Create(); err != nil {
		return err
	}
	if err := g.cgroup.Set("memory", "memory.limit_in_bytes", strconv.FormatInt(spec.Memory, 10)); err != nil {
		return err
	}
	if err := g.plugIn(); err != nil {
		return err
	}
	if err := json.NewEncoder(input).Encode(firmwareInput{spec, g.cgroup}); err != nil {
		return err
	}
	// The firmware closes the pipe without a word when it hands over to systemd.
	complaint, err := io.ReadAll(complaints)
	if len(complaint) > 0 {
		return errors.New(string(bytes.TrimSpace(complaint)))
	}
	return err
}

func (g *Guest) release(disk string) {
	defer close(g.off)
	g.unplug()
	_ = g.cgroup.Remove() // Whatever stays goes with the rig's own group.
	// The loop device holds the firmware's lock until the last write has reached the image.
	if held, err := lock.Wait(disk, os.O_RDONLY); err == nil {
		held.Close()
	}
}

func run(cmd *exec.Cmd) error {
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", cmd, err, bytes.TrimSpace(output))
	}
	return nil
}
