package host

import (
	"strings"
	"testing"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/test/must"
)

func TestOnlySuspendedStandbyNeedsADriverThatSuspends(t *testing.T) {
	cfg := config.Default()
	must.Succeed(t, New(cfg, config.Host{}).checkFit("lxd"))
	cfg.NodeGroups[0].Standby.Suspended = 1
	must.Succeed(t, New(cfg, config.Host{}).checkFit("hyperv"))
	if err := New(cfg, config.Host{}).checkFit("lxd"); err == nil || !strings.Contains(err.Error(), "lxd cannot suspend a VM (use standby.stopped") {
		t.Errorf("got %v", err)
	}
}
