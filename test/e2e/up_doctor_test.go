//go:build e2e

package e2e

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/masterkube"
	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/rig"
	"multipass-autoscaler/test/testbed"
)

// guestFindings runs doctor, and leaves out what depends on the machine that the test runs on.
func guestFindings(t *testing.T, cli *testbed.CLI) (verdicts []string, err error) {
	stdout, err := cli.Try(t, "doctor", "-o", "json")
	var findings masterkube.Findings
	decodeJSON(t, stdout, &findings)
	for _, finding := range findings {
		if !slices.Contains([]string{"memory", "disk", "budget"}, finding.Check) {
			verdicts = append(verdicts, finding.Check+" "+string(finding.Verdict))
		}
	}
	return verdicts, err
}

func healthyFindings() []string {
	return []string{"multipass ok", "guest ok", "packages ok", "packages ok", "registry ok", "registry ok", "registry ok"}
}

func (c *upCluster) doctorFindsABadMirror(t *testing.T) {
	got, err := guestFindings(t, host.NewCLI(t, strings.Replace(host.Settings(rig.Containerd2), "/kubernetes", "/nowhere", 1)))
	want := healthyFindings()
	want[3] = "packages problem"
	if diff := cmp.Diff(want, got); diff != "" || err == nil {
		t.Errorf("doctor ended with %v:\n%s", err, diff)
	}
	if diff := cmp.Diff(c.before.VMs, host.VMs(t)); diff != "" {
		t.Errorf("the VMs have changed:\n%s", diff)
	}
}

func (c *upCluster) doctorIsContent(t *testing.T) {
	got, _ := guestFindings(t, c.cli) // this machine's disk may be small
	if diff := cmp.Diff(slices.Insert(healthyFindings(), 1, "provider ok"), got); diff != "" {
		t.Error(diff)
	}
}

// doctorHearsOfALostRoute stands for macOS withdrawing its permission from the provider alone.
func (c *upCluster) doctorHearsOfALostRoute(t *testing.T) {
	route := func(verb string) {
		_, err := testbed.Output(exec.CommandContext(t.Context(), "ip", "route", verb, "unreachable", c.summary.Address))
		must.Succeed(t, err)
	}
	doctorSays := func(text string) {
		sandboxtest.Eventually(t, func() error {
			findings, _ := c.cli.Try(t, "doctor", "--host-only") // It fails on any problem.
			return wantText(findings, text)
		})
	}
	route("add")
	doctorSays("the provider cannot reach the control plane")
	route("delete")
	doctorSays("it runs, and reports no problem")
}
