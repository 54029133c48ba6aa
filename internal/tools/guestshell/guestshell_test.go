//go:build linux

package guestshell

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"multipass-autoscaler/internal/driver/guest"
	"multipass-autoscaler/internal/tools/guestshell/guestshelltest"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/provider"
	"multipass-autoscaler/provider/lifecycle"
)

type fixedStatus struct {
	VMs
	status provider.Status
}

func (f fixedStatus) Status() provider.Status { return f.status }

func TestNodes(t *testing.T) {
	instance := func(name string, phase provider.Phase) provider.InstanceStatus {
		return provider.InstanceStatus{Name: name, Phase: phase}
	}
	guests := Guests{VMs: fixedStatus{status: provider.Status{
		Instances: []provider.InstanceStatus{
			instance("", provider.Pending), instance("joining", provider.Joining), instance("parked", provider.Running),
			instance("ready", provider.Running), instance("asleep", provider.Running),
		},
		Machines: []provider.MachineStatus{
			{Name: "ready", Power: lifecycle.PowerRunning},
			{Name: "joining", Power: lifecycle.PowerRunning},
			{Name: "parked", Power: lifecycle.PowerRunning, Role: lifecycle.RoleNode, Goal: lifecycle.GoalStop},
			{Name: "asleep", Power: lifecycle.PowerSuspended},
			{Name: "standby", Power: lifecycle.PowerRunning, Role: lifecycle.RoleStandby},
			{Name: "master", Power: lifecycle.PowerRunning, Role: lifecycle.RoleControlPlane},
		},
	}}}
	var got []string
	for _, node := range guests.Nodes() {
		got = append(got, node.Name+" "+node.State())
		if node.ControlPlane != (node.Name == "master") {
			t.Errorf("%s: ControlPlane is %t", node.Name, node.ControlPlane)
		}
	}
	if diff := cmp.Diff([]string{"asleep suspended", "joining joining", "master running", "parked stopped", "ready running"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestStoppedNodeIsNotOpened(t *testing.T) {
	vms := &guestshelltest.VMs{}
	vms.Set("a", "small", provider.Stopped)
	err := Guests{VMs: vms}.Open(t.Context(), "a", func(context.Context, Shell) error { return errors.New("opened") })
	if err == nil || err.Error() != "node a is stopped" {
		t.Errorf("got %v", err)
	}
}

func TestScriptEndsInTheGuest(t *testing.T) {
	for want, end := range map[string]func(*guestshelltest.VMs, context.CancelFunc){
		"context canceled":   func(_ *guestshelltest.VMs, cancel context.CancelFunc) { cancel() },
		"node a is draining": func(vms *guestshelltest.VMs, _ context.CancelFunc) { vms.Set("a", "small", provider.Draining) },
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			vms, lock := &guestshelltest.VMs{}, filepath.Join(t.TempDir(), "lock")
			vms.Set("a", "small", provider.Running)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			ended := make(chan error)
			go func() {
				ended <- Guests{vms, guestshelltest.Runner(guestshelltest.RunHere)}.Open(ctx, "a", func(ctx context.Context, shell Shell) error {
					// It holds the lock from a session of its own, and ignores SIGTERM.
					_, err := shell(ctx, guest.Script{Args: []string{lock}, Body: `trap '' TERM; setsid flock "$1" sh -c 'touch "$0.held"; sleep 600' "$1" & wait`})
					return err
				})
			}()
			sandboxtest.Eventually(t, func() error {
				_, err := os.Stat(lock + ".held")
				return err
			})
			end(vms, cancel)
			if err := <-ended; err == nil || err.Error() != want {
				t.Errorf("got %v", err)
			}
			sandboxtest.Eventually(t, func() error { return exec.Command("flock", "--nonblock", lock, "true").Run() })
		})
	}
}
