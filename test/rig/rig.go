//go:build linux

// Package rig runs tests against a stand-in for Multipass whose VMs are namespaces with real systemd, cloud-init, apt,
// containerd and kubelets. It needs root. See docs/rig.md.
package rig

import (
	"context"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"

	"multipass-autoscaler/test/rig/internal/daemon"
	"multipass-autoscaler/test/rig/internal/guest"
	"multipass-autoscaler/test/rig/internal/registry"
	"multipass-autoscaler/test/rig/internal/wire"
)

// Multipass is the path of the stand-in. Its directory is also first on PATH.
const Multipass = home + "/bin/multipass"

// Command is one run of the multipass program: its Args, Start, End and Exit.
type Command = daemon.Command

// Rig is the Multipass host that this process runs on.
type Rig struct {
	daemon   *daemon.Daemon
	host     *guest.Host
	registry *registry.Registry
}

// open starts the daemon and the mirrors, in the namespaces that launch made.
func open() (*Rig, error) {
	group, err := readCgroup(home)
	if err != nil {
		return nil, err
	}
	r := &Rig{
		host:     &guest.Host{Firmware: filepath.Join(home, "bin", "firmware"), Cgroup: group},
		registry: registry.New(home),
	}
	if r.daemon, err = daemon.New(home, r.host, filepath.Join(home, "disk", "stock.img")); err != nil {
		return nil, err
	}
	listener, err := net.Listen("unix", wire.Socket)
	if err != nil {
		return nil, err
	}
	go r.daemon.Serve(listener)
	return r, r.serveMirrors()
}

// Bridge is the host's address on the guests' network.
func (r *Rig) Bridge() netip.Addr { return r.daemon.Gateway() }

// Commands lists the runs of the multipass program since the last Reset, in the order of their start.
func (r *Rig) Commands() []Command { return r.daemon.Commands() }

// Reset purges every VM and forgets the commands so far.
func (r *Rig) Reset() error { return r.daemon.Reset() }

// VisibleDir makes a directory that Multipass can read and mount, which a test's TempDir is not.
func (r *Rig) VisibleDir() (string, error) {
	dir, err := os.MkdirTemp(home, "visible")
	if err != nil {
		return "", err
	}
	return dir, os.Chmod(dir, 0o755)
}

// GuestCommand prepares a command to run as a VM's user, who has sudo. It bypasses the daemon and its log.
func (r *Rig) GuestCommand(ctx context.Context, vm string, argv ...string) (*exec.Cmd, error) {
	g, err := r.host.Guest(vm)
	if err != nil {
		return nil, err
	}
	return g.Command(ctx, argv...), nil
}

// SaveImage makes a stopped VM's disk an image that launch accepts by the name, and copies just as clone does.
func (r *Rig) SaveImage(vm, name string) error { return r.daemon.SaveImage(vm, name) }

// MoveSubnet moves the bridge to a new subnet, as Hyper-V does when its host restarts. VMs follow at their next boot.
func (r *Rig) MoveSubnet() error { return r.daemon.MoveSubnet() }

// Freeze halts a VM while Multipass still calls it Running.
func (r *Rig) Freeze(vm string) error { return r.onGuest(vm, (*guest.Guest).Freeze) }

// Thaw undoes Freeze.
func (r *Rig) Thaw(vm string) error { return r.onGuest(vm, (*guest.Guest).Thaw) }

// CutPower kills a VM behind the daemon's back, which leaves it Stopped.
func (r *Rig) CutPower(vm string) error {
	return r.onGuest(vm, func(g *guest.Guest) error {
		g.PowerOff()
		return nil
	})
}

// HangDaemon makes every command wait until resume is called.
func (r *Rig) HangDaemon() (resume func()) { return r.daemon.Hang() }

// StopDaemon makes every command fail until start is called. Running VMs are suspended meanwhile, and booting ones stop.
func (r *Rig) StopDaemon() (start func()) { return r.daemon.Stop() }

func (r *Rig) onGuest(vm string, action func(*guest.Guest) error) error {
	g, err := r.host.Guest(vm)
	if err != nil {
		return err
	}
	return action(g)
}
