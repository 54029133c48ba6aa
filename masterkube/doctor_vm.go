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

// withGuest calls use with the control plane's VM if that runs, and otherwise with one of its own.
// That one's name is on disk from before its launch until it is deleted, so that none can leak.
func (c Cluster) withGuest(ctx context.Context, drivers driver.Set, use func(vm string) error) error {
	if r, err := c.readRecord(); err == nil {
		if powers, err := drivers.Host.List(ctx); err == nil && powers[r.ControlPlane] == lifecycle.PowerRunning {
			return use(r.ControlPlane)
		}
	}
	if err := c.removeProbe(ctx); err != nil {
		return err
	}
	if !c.inUsersDir() {
		defer c.removeEmptyDir()
	}
	vm := c.Config.Cluster + "-doctor-" + strings.ToLower(rand.Text()[:10])
	if err := statedir.WriteFile(c.path(probeFile), []byte(vm)); err != nil {
		return err
	}
	small := config.NodeGroup{Image: c.Config.Image, CPUs: 1, Memory: config.GiB, Disk: 5 * config.GiB}
	err := c.Report.Step("Launching a small VM", func() (string, error) { return vm, drivers.Host.Launch(ctx, vm, small) })
	switch {
	case errors.Is(err, provider.ErrNameTaken):
		return errors.Join(err, os.Remove(c.path(probeFile)))
	case ctx.Err() != nil:
		c.Report.Warn(vm + " may still appear. The next `doctor` or `down` deletes it.")
		return ctx.Err()
	case err == nil:
		// For a group that does not join, this only waits for the first boot and checks it.
		if err = drivers.Bootstrap.Install(ctx, vm, small); err == nil {
			err = use(vm)
		}
	}
	return errors.Join(err, c.removeProbe(context.WithoutCancel(ctx)))
}

// removeProbe deletes doctor's VM, if there is one.
func (c Cluster) removeProbe(ctx context.Context) error {
	name, err := os.ReadFile(c.path(probeFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if !probeName.Match(name) {
		return fmt.Errorf("%s is not ours; move it, or choose another --state-dir", c.path(probeFile))
	}
	if err := host.New(c.Config).Delete(ctx, string(name)); err != nil && !errors.Is(err, provider.ErrNoSuchVM) {
		return fmt.Errorf("deleting the VM %s: %w", name, err)
	}
	if err := guest.NewPool(c.Config, c.Dir, nil).Forget(string(name)); err != nil {
		return err
	}
	if !provider.HasStore(c.Dir) {
		os.Remove(c.path(guest.KeyFile))
		statedir.RemoveIfEmpty(filepath.Dir(c.path(guest.KeyFile)))
	}
	return os.Remove(c.path(probeFile))
}
