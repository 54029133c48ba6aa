//go:build linux

// Package rig runs tests against a stand-in for Multipass whose VMs are namespaces with real systemd, cloud-init, apt,
// containerd and kubelets. It needs root. See docs/rig.md.
package rig

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"

	"multipass-autoscaler/test/rig/internal/daemon"
	"multipass-autoscaler/test/rig/internal/emulated"
	"multipass-autoscaler/test/rig/internal/guest"
	"multipass-autoscaler/test/rig/internal/registry"
	"multipass-autoscaler/test/rig/internal/wire"
)

// Multipass is the path of the stand-in or, with RealVariable, of the real client. Its directory is also first on PATH.
const Multipass = home + "/bin/multipass"

// Command is one run of the multipass program: its Args, Start, End and Exit, and whether it Spun.
type Command = daemon.Command

// The drivers that SetDriver takes.
const (
	HyperV = daemon.HyperV
	HCS    = daemon.HCS
)

// Rig is the Multipass host that this process runs on.
type Rig struct {
	// Releases are those of Kubernetes that the mirrors have, such as 1.34.3, and Kubernetes is the last.
	Releases   []string
	Kubernetes string

	daemon      *daemon.Daemon
	host        *guest.Host
	registry    *registry.Registry
	storeClosed atomic.Bool
	link        link
	others      []*OtherHost
}

// open starts the mirrors and the daemon, in the namespaces that launch made.
func open() (*Rig, error) {
	releases, err := fs.Glob(os.DirFS(filepath.Join(home, "kubernetes")), "1.*")
	if len(releases) == 0 {
		return nil, errors.Join(errors.New("the cache has no Kubernetes"), err)
	}
	r := &Rig{Releases: releases, Kubernetes: releases[len(releases)-1], registry: registry.New(home)}
	if err := errors.Join(guest.CreateLoopback(), guest.CreateLAN(), raiseFirewall(), r.serveMirrors()); err != nil {
		return nil, err
	}
	if Real() {
		return r, r.startReal()
	}
	return r, r.startStandIn(daemon.OwnBridge)
}

func (r *Rig) startStandIn(network daemon.Network) error {
	group, err := readCgroup(home)
	if err != nil {
		return err
	}
	r.host = &guest.Host{Firmware: filepath.Join(home, "bin", "firmware"), Cgroup: group}
	if r.daemon, err = daemon.New(home, r.host, filepath.Join(home, "disk", "stock.img"), network); err != nil {
		return err
	}
	listener, err := net.Listen("unix", wire.Socket)
	if err != nil {
		return err
	}
	go r.daemon.Serve(listener)
	return nil
}

// Bridge is the host's address on the guests' network.
func (r *Rig) Bridge() netip.Addr { return r.daemon.Gateway() }

// Commands lists the runs of the multipass program since the last Reset, in the order of their start.
func (r *Rig) Commands() []Command { return r.daemon.Commands() }

// Reset ends a deadlock, purges every VM, and forgets the driver and the commands so far.
func (r *Rig) Reset() error {
	err := r.daemon.Reset()
	for _, h := range r.others {
		err = errors.Join(err, h.daemon.Reset(), h.PlugIn())
	}
	return err
}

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
	for i := 0; err != nil && i < len(r.others); i++ {
		g, err = r.others[i].guests.Guest(vm)
	}
	if err != nil {
		return nil, err
	}
	return g.Command(ctx, argv...), nil
}

// SaveImage makes a stopped VM's disk an image, and returns what launch accepts for it.
func (r *Rig) SaveImage(vm, name string) (image string, err error) {
	if Real() {
		return emulated.SaveImage(realDir, vm, name)
	}
	return name, r.daemon.SaveImage(vm, name)
}

// MoveSubnet moves the bridge to a new subnet, as Hyper-V does when its host restarts. VMs follow at their next boot.
func (r *Rig) MoveSubnet() error { return r.daemon.MoveSubnet() }

// SetDriver gives the daemon the name and habits of another driver, to which every VM migrates.
func (r *Rig) SetDriver(driver string) error { return r.daemon.SetDriver(driver) }

// RestartHost cuts every VM's power, and boots those that the daemon remembers as running.
func (r *Rig) RestartHost() error { return r.daemon.RestartHost() }

// CloseSnapStore keeps guests from installing what mounts need, until open is called.
func (r *Rig) CloseSnapStore() (open func()) {
	r.storeClosed.Store(true)
	return func() { r.storeClosed.Store(false) }
}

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
