//go:build multipass

package journey

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"testing"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/multipass"
	"multipass-autoscaler/test/must"
)

// bystander is a VM of the user's, with a name that looks like a node's.
type bystander struct {
	name   string
	marked bool
}

func (j *journey) launchBystander(t *testing.T) {
	j.bystander.name = j.base.Cluster + "-" + group + "-byst-ander"
	must.Succeed(t, j.multipass.Launch(j.ctx, multipass.Spec{
		Name: j.bystander.name, Image: j.base.Image, CPUs: 1, Memory: int64(512 * config.MiB), Disk: int64(5 * config.GiB),
		UserData: []byte("#cloud-config\n{}\n"),
	}))
	j.markBoot(t, j.bystander.name)
	j.bystander.marked = true
}

// bootMark lasts until the guest's next boot.
const bootMark = "/run/journey-mark"

func (j *journey) markBoot(t *testing.T, vm string) {
	t.Helper()
	_, err := j.multipass.Exec(j.ctx, vm, "sudo", "touch", bootMark)
	must.Succeed(t, err)
}

// hasRebooted gives up soon, because Multipass waits for ever on a guest that goes down under a command.
func (j *journey) hasRebooted(vm string) (bool, error) {
	ctx, cancel := context.WithTimeout(j.ctx, 4*j.base.Multipass.Timeouts.Glance())
	defer cancel()
	files, err := j.multipass.Exec(ctx, vm, "ls", path.Dir(bootMark))
	return err == nil && !strings.Contains(files, path.Base(bootMark)), err
}

func (j *journey) checkBystander() error {
	if !j.bystander.marked {
		return nil
	}
	if rebooted, err := j.hasRebooted(j.bystander.name); rebooted || err != nil {
		return errors.Join(fmt.Errorf("the bystander %s has not run undisturbed", j.bystander.name), err)
	}
	return nil
}

func (j *journey) removeBystander() error {
	if j.bystander.name == "" {
		return nil
	}
	if err := j.multipass.Purge(j.ctx, j.bystander.name); !errors.Is(err, multipass.ErrNotFound) {
		return err
	}
	return nil
}
