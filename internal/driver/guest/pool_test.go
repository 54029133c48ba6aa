//go:build linux

package guest

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/driver/guest/guesttest"
	"multipass-autoscaler/test/must"
)

func wantRun(t *testing.T, pool *Pool) {
	t.Helper()
	if got, err := pool.Run(t.Context(), "a", Script{Name: "hello", Body: "echo hello"}); string(got) != "hello\n" || err != nil {
		t.Fatalf("got %q, %v", got, err)
	}
}

func wantExecs(t *testing.T, vm *guesttest.Guest, want int) {
	t.Helper()
	if got := vm.Execs(); got != want {
		t.Errorf("the hypervisor was asked %d times, want %d", got, want)
	}
}

func TestOnlyTheFirstScriptNeedsTheHypervisor(t *testing.T) {
	pool, vm := newGuest(t)
	if got := pool.Address("a"); got != "" {
		t.Errorf("before any connection, the address is %q", got)
	}
	var several errgroup.Group
	for range 3 {
		several.Go(func() error { _, err := pool.Run(t.Context(), "a", Script{Name: "nothing"}); return err })
	}
	must.Succeed(t, several.Wait())
	wantRun(t, pool)
	pool.Close()

	restarted := newPool(t, pool.keys.stateDir, vm.Exec)
	wantRun(t, restarted)
	wantExecs(t, vm, 1)
	if got := restarted.Address("a"); got != "127.0.0.1" {
		t.Errorf("the address is %q", got)
	}
	if info, err := os.Stat(filepath.Join(pool.keys.stateDir, KeyFile)); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the key is not private: %v, %v", info, err)
	}
}

func TestADroppedConnectionAndAMovedAddressHeal(t *testing.T) {
	pool, vm := newGuest(t)
	wantRun(t, pool)
	vm.Drop()
	wantRun(t, pool)
	wantExecs(t, vm, 1)

	vm.Move()
	wantRun(t, pool)
	wantRun(t, newPool(t, pool.keys.stateDir, vm.Exec))
	wantExecs(t, vm, 2)
	if keys := vm.Read(".ssh/authorized_keys"); strings.Count(keys, "ssh-ed25519") != 1 {
		t.Errorf("the authorized keys are %q", keys)
	}
}

func TestALostKeyIsReplaced(t *testing.T) {
	pool, vm := newGuest(t)
	wantRun(t, pool)
	must.Succeed(t, os.Remove(filepath.Join(pool.keys.stateDir, KeyFile)))
	wantRun(t, newPool(t, pool.keys.stateDir, vm.Exec))
}

func TestAChangedHostKeyIsRefusedUntilTheVMIsForgotten(t *testing.T) {
	pool, vm := newGuest(t)
	wantRun(t, pool)
	vm.ChangeHostKey()
	vm.Drop()
	for _, pool := range []*Pool{pool, newPool(t, pool.keys.stateDir, vm.Exec)} {
		_, err := pool.Run(t.Context(), "a", Script{Name: "join", AwaitsSSH: true})
		if err == nil || !strings.Contains(err.Error(), "host key has changed") {
			t.Errorf("got %v", err)
		}
	}
	if sent := len(vm.Commands()) - 1; sent > 0 {
		t.Errorf("%d commands were sent all the same", sent)
	}
	must.Succeed(t, pool.Forget("a"))
	wantRun(t, pool)
}

func TestForgetLeavesNothingOfAVM(t *testing.T) {
	pool, _ := newGuest(t)
	client, err := pool.connect(t.Context(), "a")
	must.Succeed(t, err)
	for range 2 {
		must.Succeed(t, pool.Forget("a"))
	}
	if pool.Address("a") != "" || len(pool.links) > 0 || answers(client, time.Minute) {
		t.Error("the connection is kept")
	}
	if _, err := os.Stat(filepath.Join(pool.keys.stateDir, pinFile("a"))); !os.IsNotExist(err) {
		t.Errorf("the host key is kept: %v", err)
	}
}

func TestOnlyAScriptThatAwaitsSSHWaitsForIt(t *testing.T) {
	vm := guesttest.New(t)
	vm.PowerOff()
	pool := newPool(t, t.TempDir(), func(ctx context.Context, at config.Host, name string, argv ...string) (string, error) {
		if vm.Execs() == 2 {
			vm.Move()
		}
		return vm.Exec(ctx, at, name, argv...)
	})
	if _, err := pool.Run(t.Context(), "a", Script{Name: "now"}); !errors.Is(err, ErrNoAnswer) {
		t.Errorf("got %v", err)
	}
	wantExecs(t, vm, 1)
	_, err := pool.Run(t.Context(), "a", Script{Name: "patient", AwaitsSSH: true})
	must.Succeed(t, err)
	wantExecs(t, vm, 3)
}

func TestAStoppedVMIsNotWaitedFor(t *testing.T) {
	pool := newPool(t, t.TempDir(), func(context.Context, config.Host, string, ...string) (string, error) { return "", ErrNotRunning })
	if _, err := pool.Reach(t.Context(), "a"); !errors.Is(err, ErrNotRunning) {
		t.Errorf("got %v", err)
	}
	must.Succeed(t, pool.ShutDown(t.Context(), "a", false))
}
