package masterkube

import (
	_ "embed"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/test/must"
)

// recordV1 has every field set, and is of a cluster with the defaults of its day.
//
//go:embed testdata/cluster-v1.json
var recordV1 string

// recordV2 is of the same cluster. Its address, and the nodes that lag behind that, are the store's to keep.
//
//go:embed testdata/cluster-v2.json
var recordV2 string

func TestARecordOfEitherVersionOpensWholeAndIsWrittenAsVersion2(t *testing.T) {
	withEndpoints := strings.Replace(recordV2, `  "complete"`, `  "endpoints": true,`+"\n"+`  "complete"`, 1)
	for stored, want := range map[string]string{recordV1: recordV2, recordV2: recordV2, withEndpoints: withEndpoints} {
		c := newCluster(t, "")
		write(t, statedir.Record(c.Dir), stored)
		r, err := c.readRecord()
		must.Succeed(t, err)
		if !r.initialized() {
			t.Error("kubeadm init would run again")
		}
		must.Succeed(t, c.writeRecord(r))
		got, err := os.ReadFile(statedir.Record(c.Dir))
		if diff := cmp.Diff(want, string(got)); diff != "" || err != nil {
			t.Errorf("%v\n%s", err, diff)
		}
	}
}

func TestAClusterKeepsTheDefaultVersionOfItsDay(t *testing.T) {
	admit := func(configText string) (version string, err error) {
		c := newCluster(t, configText)
		write(t, statedir.Record(c.Dir), recordV1)
		c.KeepVersion()
		_, err = c.admit(t.Context(), Resume)
		return c.Config.KubernetesVersion, err
	}
	if version, err := admit(""); version != "1.34" || err != nil {
		t.Errorf("got %s, %v", version, err)
	}
	_, err := admit(`kubernetesVersion: "1.36"`)
	wantError(t, err, "the cluster has 1.34")
}

func TestAClusterThatExistsIsNotHeldToNewChecksOfWhatInitRead(t *testing.T) {
	c := newCluster(t, "kubeadm: {config: '{apiVersion: kubeadm.k8s.io/v1beta4, kind: JoinConfiguration}'}")
	wantError(t, c.Check(t.Context(), Create), "no node would read")
	digests, err := initSettings(c.Config)
	must.Succeed(t, err)
	must.Succeed(t, c.writeRecord(&record{Format: recordFormat, Fixed: digests}))
	must.Succeed(t, c.Check(t.Context(), Create))

	c.Config.Kubeadm.Patches = map[string]string{"kubeletconfiguration.yaml": "maxPods: 9"}
	must.Succeed(t, c.Check(t.Context(), Create))
	c.Config.Kubeadm.Patches["etcd.yaml"] = "{}"
	wantError(t, c.Check(t.Context(), Create), "kubeadm.patches differs")
}

func TestARenamedHostIsRefusedBeforeTheProviderIsStopped(t *testing.T) {
	c, r := newCluster(t, "hosts: [{name: here, network: b}, {name: attic, ssh: a, network: b}]"), &record{}
	r.noteHosts(c.Config.Hosts)
	c.Config.Hosts[0].Name = "laptop"
	must.Succeed(t, r.allows(c.Config, Create))
	c.Config.Hosts[1].Name = "loft"
	wantError(t, r.allows(c.Config, Create), "is called attic, not loft")
}
