//go:build multipass

package journey

import (
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"multipass-autoscaler/multipass"
	"multipass-autoscaler/test/must"
)

// anyNode returns the Node that an earlier case has left, or else a new one.
func (j *journey) anyNode(t *testing.T) *corev1.Node {
	t.Helper()
	if j.applied == "" {
		j.apply(t, unchanged)
	}
	j.command(t, "scale", group, "1", "--wait")
	return j.node(t, j.settle(t, 1).GetInstances()[0].GetName())
}

func (j *journey) wantBack(t *testing.T, node *corev1.Node) {
	t.Helper()
	if now := j.node(t, j.wantWorkingNode(t)); now.UID != node.UID {
		t.Errorf("the Node %s has been replaced by %s", node.Name, now.Name)
	}
}

func (j *journey) nodeStopsAndStarts(t *testing.T) {
	node := j.anyNode(t)
	j.command(t, "node", "stop", node.Name)
	if vms, err := j.vms(); vms[node.Name] != multipass.Stopped {
		t.Errorf("after node stop, the VMs are %v, %v", vms, err)
	}
	j.command(t, "node", "start", node.Name)
	j.wantBack(t, node)
}

func (j *journey) nodeReboots(t *testing.T) {
	node := j.anyNode(t)
	j.markBoot(t, node.Name)
	_, err := j.multipass.Exec(j.ctx, node.Name, "sudo", "systemd-run", "--on-active=1", "--timer-property=AccuracySec=1", "systemctl", "reboot")
	must.Succeed(t, err)
	j.eventually(t, func() error {
		if rebooted, err := j.hasRebooted(node.Name); !rebooted {
			return errors.Join(errors.New("it has not booted again"), err)
		}
		return nil
	})
	j.wantBack(t, node)
}

func (j *journey) clusterStopsAndStarts(t *testing.T) {
	j.needOwnCluster(t)
	node := j.anyNode(t)
	j.command(t, "stop")
	vms, err := j.vms()
	must.Succeed(t, err)
	for name, state := range vms {
		if state != multipass.Stopped && name != j.bystander.name {
			t.Errorf("after stop, %s is %s", name, state)
		}
	}
	j.bringUp(t, "start")
	j.wantBack(t, node)
}
