//go:build multipass

package journey

import (
	"errors"
	"fmt"
	"testing"

	"multipass-autoscaler/internal/config"
	"multipass-autoscaler/multipass"
	"multipass-autoscaler/test/must"
)

// bystander is a VM of the user's, with a name that looks like a node's.
type bystander struct {
	name string
	// boot tells one boot of it from the next.
	boot string
}

func (j *journey) launchBystander(t *testing.T) {
	j.bystander.name = j.base.Cluster + "-" + group + "-byst-ander"
	must.Succeed(t, j.multipass.Launch(j.ctx, multipass.Spec{
		Name: j.bystander.name, Image: j.base.Image, CPUs: 1, Memory: int64(512 * config.MiB), Disk: int64(5 * config.GiB),
		UserData: []byte("#cloud-config\n{}\n"),
	}))
	var err error
	j.bystander.boot, err = j.bootOf(j.bystander.name)
	must.Succeed(t, err)
}

// bootOf returns what differs after each boot of a guest. The kernel's boot ID would not do on the rig,
// whose guests share one kernel.
func (j *journey) bootOf(vm string) (string, error) {
	return j.multipass.Exec(j.ctx, vm, nil, "systemctl", "show", "--value", "--property=InvocationID", "init.scope")
}

func (j *journey) checkBystander() error {
	if j.bystander.boot == "" {
		return nil
	}
	boot, err := j.bootOf(j.bystander.name)
	if err != nil || boot != j.bystander.boot {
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
