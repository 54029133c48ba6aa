package masterkube

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/internal/driver"
	"multipass-autoscaler/internal/driver/guest"
	"multipass-autoscaler/internal/driver/host"
	"multipass-autoscaler/provider"
	"multipass-autoscaler/provider/lifecycle"
)

// probeName is the shape of the name of doctor's own VM.
var probeName = regexp.MustCompile(`^[a-z0-9-]+-doctor-[a-z2-7]{10}$`)

// probeFileOf holds the name of doctor's VM on a host and, on further lines, the host's ssh and command. It is on
// disk from before the launch until the VM is deleted, so that none can leak.
func probeFileOf(hostID string) string { return strings.TrimSuffix(probeFile+"."+hostID, ".") }

// guestOn returns the control plane's VM if that runs on the host, and otherwise one of its own. The name is empty if
// there is none for the caller to remove now.
func (c Cluster) guestOn(ctx context.Context, drivers driver.Set, h config.Host) (vm string, err error) {
	vms := host.New(c.Config, h)
	if r, err := c.readRecord(); err == nil {
		if powers, err := vms.List(ctx); err == nil && powers[r.ControlPlane] == lifecycle.PowerRunning {
			return r.ControlPlane, nil
		}
	}
	if err := c.removeProbe(ctx, h.ID()); err != nil {
		return "", err
	}
	vm, file := c.Config.Cluster+"-doctor-"+strings.ToLower(rand.Text()[:10]), c.path(probeFileOf(h.ID()))
	if err := statedir.WriteFile(file, []byte(strings.TrimSpace(vm+"\n"+h.SSH+"\n"+h.Command))); err != nil {
		return "", err
	}
	drivers.Guests.Expect(vm, h)
	small := config.NodeGroup{Image: c.Config.Image, CPUs: 1, Memory: config.GiB, Disk: 5 * config.GiB, Network: h.Network}
	switch err := c.Report.Step("Launching a small VM", func() (string, error) { return vm, vms.Launch(ctx, vm, small) }); {
	case errors.Is(err, provider.ErrNameTaken):
		return "", errors.Join(err, os.Remove(file))
	case ctx.Err() != nil:
		c.Report.Warn(vm + " may still appear. The next `doctor` or `down` deletes it.")
		return "", ctx.Err()
	case err != nil:
		return vm, err
	}
	// For a group that does not join, this only waits for the first boot and checks it.
	return vm, drivers.Bootstrap.Install(ctx, vm, small)
}

// removeRemoteProbes goes on past a host that fails.
func (c Cluster) removeRemoteProbes(ctx context.Context) (failures error) {
	files, _ := fs.Glob(os.DirFS(c.Dir), probeFileOf("*")) // The pattern is sound.
	for _, file := range files {
		failures = errors.Join(failures, c.removeProbe(ctx, strings.TrimPrefix(file, probeFile+".")))
	}
	return failures
}

func (c Cluster) readProbe(hostID string) (vm string, at config.Host, err error) {
	file := c.path(probeFileOf(hostID))
	text, err := os.ReadFile(file)
	lines := append(strings.Split(string(text), "\n"), "", "")
	if err == nil && !probeName.MatchString(lines[0]) {
		err = fmt.Errorf("%s is not ours; move it, or choose another --state-dir", file)
	}
	return lines[0], config.Host{SSH: lines[1], Command: lines[2]}, err
}

// removeProbe deletes doctor's VM on a host, if there is one.
func (c Cluster) removeProbe(ctx context.Context, hostID string) error {
	name, at, err := c.readProbe(hostID)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if err := host.New(c.Config, at).Delete(ctx, name); err != nil && !errors.Is(err, provider.ErrNoSuchVM) {
		return fmt.Errorf("deleting the VM %s: %w", name, err)
	}
	if err := guest.NewPool(c.Config, c.Dir, nil).Forget(name); err != nil {
		return err
	}
	if !provider.HasStore(c.Dir) {
		os.Remove(c.path(guest.KeyFile))
		statedir.RemoveIfEmpty(filepath.Dir(c.path(guest.KeyFile)))
	}
	return os.Remove(c.path(probeFileOf(hostID)))
}
