package masterkube

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"multipass-autoscaler/provider"
)

// bootingVM is the VM dev-cp, which runs from a given time on.
type bootingVM struct {
	provider.Machines
	booted time.Time
}

func (vm bootingVM) List(context.Context) (map[string]provider.Power, error) {
	if time.Now().Before(vm.booted) {
		return map[string]provider.Power{"dev-cp": provider.PowerUnknown}, nil
	}
	return map[string]provider.Power{"dev-cp": provider.PowerRunning}, nil
}

func TestAVMThatMultipassIsStartingIsWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, vm := newCluster(t, ""), bootingVM{booted: time.Now().Add(time.Minute)}
		if wasDown, err := c.awaitBoot(t.Context(), vm, "dev-cp"); err != nil || !wasDown || time.Now().Before(vm.booted) {
			t.Errorf("it has not waited: %t, %v", wasDown, err)
		}
		if wasDown, err := c.awaitBoot(t.Context(), vm, "dev-cp"); err != nil || wasDown {
			t.Errorf("for a VM that runs, got %t, %v", wasDown, err)
		}
		_, err := c.awaitBoot(t.Context(), bootingVM{booted: time.Now().Add(time.Hour)}, "dev-cp")
		wantError(t, err, "multipass stop --force dev-cp")
	})
}
