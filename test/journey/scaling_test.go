//go:build multipass

package journey

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/tools/sandbox"
	"multipass-autoscaler/proto/adminpb"
	"multipass-autoscaler/provider/lifecycle"
	"multipass-autoscaler/test/testbed"
)

// startEmpty applies a configuration, and removes any node that an earlier case has left.
func (j *journey) startEmpty(t *testing.T, change func(*config.Config)) *adminpb.StatusResponse {
	t.Helper()
	j.apply(t, change)
	j.command(t, "scale", group, "0", "--wait", "--lose-data")
	j.eventually(t, func() error {
		if !testbed.Settled(j.status(t)) {
			return errors.New(j.command(t, "status"))
		}
		return nil
	})
	return j.settle(t, 0)
}

func (j *journey) addNode(t *testing.T) string {
	t.Helper()
	began := time.Now()
	j.command(t, "scale", group, "1", "--wait")
	j.report.remark("Ready in %.1f s", time.Since(began).Seconds())
	return j.wantWorkingNode(t)
}

func named(status *adminpb.StatusResponse, role lifecycle.Role) (names []string) {
	for _, machine := range status.GetMachines() {
		if machine.GetRole() == string(role) {
			names = append(names, machine.GetName())
		}
	}
	return names
}

// autoscalerFollowsAPod relies on the group's own setting: by the autoscaler's flags, an idle node stays for a day.
func (j *journey) autoscalerFollowsAPod(t *testing.T) {
	j.needOwnCluster(t)
	if !j.base.Autoscaler.Deploy {
		t.Skipf("the rig has no autoscaler without $%s", sandbox.AutoscalerVariable)
	}
	j.startEmpty(t, func(cfg *config.Config) {
		cfg.NodeGroups[0].Max, cfg.NodeGroups[0].Autoscaling = 2, &config.Autoscaling{ScaleDownUnneededTime: new(30 * time.Second)}
	})
	began := time.Now()
	j.wantServingPod(t)
	j.report.remark("the pod serves in %.1f s", time.Since(began).Seconds())
	j.settle(t, 0)
	if log := j.command(t, "logs"); strings.Count(log, ": requested by the autoscaler") != 1 {
		t.Errorf("want one request for the one pod, got:\n%s", log)
	}
}

func (j *journey) nodeIsCloned(t *testing.T) {
	if !j.canClone {
		t.Skip("this Multipass cannot clone")
	}
	templates := named(j.startEmpty(t, unchanged), lifecycle.RoleTemplate)
	// A template leaves its name in this file.
	origin, err := j.multipass.Exec(j.ctx, j.addNode(t), "cat", "/etc/cloud/template-name")
	if !slices.Contains(templates, strings.TrimSpace(origin)) {
		t.Errorf("the node is no clone of %v: %v", templates, err)
	}
}

func (j *journey) nodeIsAStoppedStandby(t *testing.T) {
	j.nodeIsAStandby(t, config.Standby{Stopped: 1})
}

func (j *journey) nodeIsASuspendedStandby(t *testing.T) {
	if j.base.Bridged() {
		t.Skip("bridged VMs are not suspended")
	}
	j.nodeIsAStandby(t, config.Standby{Suspended: 1})
}

func (j *journey) nodeIsARunningStandby(t *testing.T) {
	j.nodeIsAStandby(t, config.Standby{Running: 1})
}

func (j *journey) nodeIsAStandby(t *testing.T, standby config.Standby) {
	waiting := named(j.startEmpty(t, func(cfg *config.Config) { cfg.NodeGroups[0].Standby = standby }), lifecycle.RoleStandby)
	if node := j.addNode(t); !slices.Contains(waiting, node) {
		t.Errorf("the node is %s, while %v waited", node, waiting)
	}
}

func withoutClones(cfg *config.Config) { cfg.Multipass.Clone = false }

func (j *journey) nodeIsLaunched(t *testing.T) {
	if templates := named(j.startEmpty(t, withoutClones), lifecycle.RoleTemplate); len(templates) > 0 {
		t.Errorf("these templates are left: %v", templates)
	}
	j.addNode(t)
}

func (j *journey) providerIsKilledInALaunch(t *testing.T) {
	before := len(j.startEmpty(t, withoutClones).GetMachines()) + 1 // With the bystander.
	kill := j.killableProvider(t)
	j.command(t, "scale", group, "1")
	j.eventually(t, func() error {
		if vms, err := j.vms(); len(vms) <= before {
			return errors.Join(errors.New("no VM has appeared"), err)
		}
		return nil
	})
	kill()

	j.apply(t, withoutClones)
	j.wantWorkingNode(t)
}

// killableProvider has a provider run whose process we know. That of up is the command's one child.
func (j *journey) killableProvider(t *testing.T) (kill func()) {
	j.applied = ""
	if j.overServe() {
		return j.served.Kill
	}
	up := testbed.Start(t, j.prepare(j.ctx, j.program(), "up"))
	j.eventually(t, func() error {
		if up.Exited() {
			t.Fatal("up has exited")
		}
		if !strings.Contains(up.Log(), "until Ctrl-C") {
			return errors.New("up has not finished")
		}
		return nil
	})
	return func() { up.KillWithChild(t) }
}
