//go:build linux

package kubeadm

import (
	"testing"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/driver/guest"
	"multipass-autoscaler/internal/driver/guest/guesttest"
	"multipass-autoscaler/test/must"
)

func newGuest(t *testing.T) (*guest.Pool, *guesttest.Guest) {
	vm := guesttest.New(t)
	pool := guest.NewPool(config.Default(), t.TempDir(), vm.Exec)
	t.Cleanup(pool.Close)
	return pool, vm
}

func TestFirstBootDecidesForAnImageThatJoinsByItself(t *testing.T) {
	group := config.Default().NodeGroups[0]
	group.Join = false
	for status, fails := range map[string]bool{"0": false, "1": true, "2": false} {
		pool, vm := newGuest(t)
		vm.Stub("cloud-init", "exit "+status)
		bootstrap, err := New(Options{Config: config.Default(), Version: "1.34.3"}, pool)
		must.Succeed(t, err)
		if scripts := bootstrap.installScripts(group); len(scripts) != 1 {
			t.Fatalf("it would run %d scripts", len(scripts))
		}
		if err := bootstrap.Install(t.Context(), "a", group); (err != nil) != fails {
			t.Errorf("status %s: got %v", status, err)
		}
	}
}
