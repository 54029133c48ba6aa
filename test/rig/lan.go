//go:build linux

package rig

import (
	"context"
	_ "embed"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"

	"multipass-autoscaler/test/rig/internal/daemon"
	"multipass-autoscaler/test/rig/internal/guest"
	"multipass-autoscaler/test/rig/internal/wire"
)

// LAN is the name of the bridge by which every host is on one network.
const LAN = guest.LANBridge

// KnownHosts is the file in which the rig's ssh has the keys of the other hosts.
const KnownHosts = sshDir + "/known_hosts"

const sshDir = home + "/ssh"

var (
	//go:embed ssh-client.sh
	sshClientScript string
	//go:embed other-host.sh
	otherHostScript string
)

// OtherHost is a further machine on the LAN: a network namespace with its own daemon, and a real sshd.
type OtherHost struct {
	// SSH is its destination.
	SSH string

	name   string
	guests *guest.Host
	daemon *daemon.Daemon
}

// AddHost returns once the host takes logins. It lasts as long as the rig.
func (r *Rig) AddHost(name string) (*OtherHost, error) {
	if len(r.others) == 0 {
		if err := shell(sshClientScript); err != nil {
			return nil, err
		}
	}
	number := byte(len(r.others) + 2)
	address, socket := guest.LANAddress(number), filepath.Join(home, name+".socket")
	h := &OtherHost{SSH: "root@" + address.Addr().String(), name: name, guests: &guest.Host{Firmware: r.host.Firmware, Cgroup: r.host.Cgroup, Namespace: name}}
	err := shell(otherHostScript, "NAME="+name, fmt.Sprintf("NUMBER=%02x", number), "ADDRESS="+address.String(), "GATEWAY="+guest.LANAddress(1).Addr().String(), "DAEMON="+wire.Variable+"="+socket)
	if err == nil {
		h.daemon, err = daemon.New(home, h.guests, filepath.Join(home, "disk", "stock.img"), daemon.OwnBridge)
	}
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return nil, err
	}
	go h.daemon.Serve(listener)
	r.others = append(r.others, h)
	return h, nil
}

// Unplug takes the host and its guests off the LAN. They run on, and nothing tells either side.
func (h *OtherHost) Unplug() error { return shell(`ip link set "to-$NAME" nomaster`, "NAME="+h.name) }

// PlugIn undoes Unplug.
func (h *OtherHost) PlugIn() error {
	return shell(`ip link set "to-$NAME" master `+LAN, "NAME="+h.name)
}

// Commands is Rig.Commands for this host.
func (h *OtherHost) Commands() []Command { return h.daemon.Commands() }

// Multipass prepares a command as a person at the host would run it.
func (h *OtherHost) Multipass(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, Multipass, args...)
	cmd.Env = append(cmd.Environ(), wire.Variable+"="+filepath.Join(home, h.name+".socket"))
	return cmd
}

func shell(script string, variables ...string) error {
	cmd := exec.Command("bash", "-euo", "pipefail", "-c", script)
	cmd.Env = append(cmd.Environ(), variables...)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("setting up the LAN: %w: %s", err, output)
	}
	return nil
}
