package masterkube

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/test/must"
)

func TestUpWithoutMultipassMakesNothing(t *testing.T) {
	c := newCluster(t, "")
	_, err := c.Up(t.Context(), Create, nil)
	wantError(t, err, "install it from")
	if _, err := os.Stat(c.Dir); err == nil {
		t.Error("it made the state directory")
	}
}

func TestUpRefusesAConfigThatCannotWork(t *testing.T) {
	for config, want := range map[string]string{
		"kubeconfig: admin.conf": "use `multipass-autoscaler serve`",
		"kubeadm: {config: '{apiVersion: kubeadm.k8s.io/v1beta4, kind: ClusterConfiguration, controlPlaneEndpoint: x}'}": "sets controlPlaneEndpoint itself",
		"hosts: [{name: a, ssh: a, network: b, budget: {memory: 1Gi}}]":                                                  "too small for the control plane",
		"budget: {memory: 1Gi}": "too small for the control plane",
	} {
		_, err := newCluster(t, config).Up(t.Context(), Create, nil)
		wantError(t, err, want)
	}
}

func TestUpRefusesAnAdvertisedAddressAtWhichNothingListens(t *testing.T) {
	const advertised = "advertiseAddress: 192.0.2.1\n"
	_, err := newCluster(t, advertised).Up(t.Context(), Create, nil)
	wantError(t, err, "nothing would listen there")
	must.Succeed(t, newCluster(t, advertised+"listen: ':8086'").Check(t.Context(), Create))
}

func TestStartNeedsAFinishedCluster(t *testing.T) {
	c := newCluster(t, "")
	_, err := c.Up(t.Context(), Resume, nil)
	wantError(t, err, "`up` has made no cluster here")

	must.Succeed(t, c.claim())
	_, err = c.Up(t.Context(), Resume, nil)
	wantError(t, err, "never finished")
}

func TestUpClaimsNoDirectoryInWhichItWouldDoHarm(t *testing.T) {
	for file, want := range map[string]string{"kubeconfig": "would be overwritten", "store.db": "belongs to `serve`"} {
		c := newCluster(t, "")
		write(t, c.path(file), "theirs")
		wantError(t, c.claim(), want)
	}
	c := newCluster(t, "")
	write(t, statedir.Record(c.Dir), `{"name": "theirs"}`)
	_, err := c.Up(t.Context(), Create, nil)
	wantError(t, err, "not written by this release")
}

func TestOnlySettingsInTheControlPlaneAreFixed(t *testing.T) {
	const proxy = "kubeadm:\n  config: |\n    apiVersion: kubeproxy.config.k8s.io/v1alpha1\n    kind: KubeProxyConfiguration\n"
	before := newCluster(t, proxy).Config
	digests, err := initSettings(before)
	must.Succeed(t, err)
	var r record
	r.fix(machineSettings(before))
	r.fix(digests)

	must.Succeed(t, r.allows(newCluster(t, proxy+"    # a comment\ncontrolPlane: {memory: 2048M}\nnodeGroups: [{name: big, cpus: 8}]").Config, Create))

	err = r.allows(newCluster(t, proxy+"    mode: nftables\ncni: none\ncontrolPlane: {memory: 4G}").Config, Upgrade)
	wantError(t, err, `
  cni is flannel, not none
  controlPlane.memory is 2Gi, not 4Gi
  kubeadm.config differs from what kubeadm init was given
change them back`)
}

func TestTheVersionRisesByOneMinorAtMostAndOnlyInAnUpgrade(t *testing.T) {
	r := record{Complete: true, Version: "1.34.3"}
	r.fix(machineSettings(newCluster(t, `kubernetesVersion: "1.34"`).Config))
	allows := func(version string, mode Mode) error {
		return r.allows(newCluster(t, "kubernetesVersion: '"+version+"'").Config, mode)
	}
	for _, version := range []string{"1.34", "1.34.3", "1.34.10", "1.35", "1.35.0"} {
		must.Succeed(t, allows(version, Upgrade))
	}
	wantError(t, allows("1.35", Create), "run `multipass-autoscaler upgrade`")
	wantError(t, allows("1.36", Upgrade), "upgrade to 1.35 first")
	wantError(t, allows("1.33", Upgrade), "cannot be downgraded")
	wantError(t, allows("1.34.2", Upgrade), "cannot be downgraded")
}

func TestRoomIsTheTightestOfTheBudgetsLimits(t *testing.T) {
	c := newCluster(t, `
budget: {memory: 12Gi, disk: 50Gi, cpus: 10}
nodeGroups:
- {name: memory, cpus: 1, memory: 4Gi}
- {name: disk, cpus: 1, memory: 1Gi}
- {name: cpus, cpus: 8, memory: 1Gi}
- {name: none, cpus: 1, memory: 11Gi}`)
	want := []Room{{"memory", 1, 5, 2}, {"disk", 1, 5, 4}, {"cpus", 8, 5, 1}, {"none", 1, 5, 0}}
	if diff := cmp.Diff(want, room(c.Config, config.Budget{})); diff != "" {
		t.Error(diff)
	}
}

func TestTheSummaryNeedsNoKubectlOnTheHost(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	var text strings.Builder
	summary := Summary{ControlPlane: "dev-cp", Address: "10.1.1.2", Groups: []Room{{Group: "small", CPUs: 2}}}
	must.Succeed(t, summary.Write(&text, Create))
	for _, want := range []string{" dev-cp -- sudo kubectl scale deployment hello", "--requests=cpu=1000m", "curl http://10.1.1.2:30080", "No autoscaler"} {
		if !strings.Contains(text.String(), want) {
			t.Errorf("no %q in:\n%s", want, &text)
		}
	}
}

func TestTheSummaryGivesSizesInMiBAsStatusDoes(t *testing.T) {
	printed, err := json.Marshal(summarizeBudget(config.Budget{Memory: 2 * config.GiB, Disk: 10 * config.GiB}))
	must.Succeed(t, err)
	if !strings.Contains(string(printed), `"memoryMiB":2048,"diskMiB":10240`) {
		t.Errorf("got %s", printed)
	}
}
