package masterkube

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"multipass-autoscaler/provider"
	"multipass-autoscaler/test/must"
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
		must.Succeed(t, c.awaitBoot(t.Context(), vm, "dev-cp"))
		if time.Now().Before(vm.booted) {
			t.Error("it has not waited")
		}
		stuck := bootingVM{booted: time.Now().Add(time.Hour)}
		wantError(t, c.awaitBoot(t.Context(), stuck, "dev-cp"), "multipass stop --force dev-cp")
	})
}
