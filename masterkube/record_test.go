package masterkube

import (
	_ "embed"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"multipass-autoscaler/test/must"
)

// recordV1 has every field set, and is of a cluster with the defaults of its day.
//
//go:embed testdata/cluster-v1.json
var recordV1 string

func TestARecordOfVersion1OpensWhole(t *testing.T) {
	c := newCluster(t, "")
	write(t, c.path(recordFile), recordV1)
	r, err := c.readRecord()
	must.Succeed(t, err)
	must.Succeed(t, c.writeRecord(r))
	got, err := os.ReadFile(c.path(recordFile))
	if diff := cmp.Diff(recordV1, string(got)); diff != "" || err != nil {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestAClusterKeepsTheDefaultVersionOfItsDay(t *testing.T) {
	admit := func(configText string) (version string, err error) {
		c := newCluster(t, configText)
		write(t, c.path(recordFile), recordV1)
		c.KeepVersion()
		_, err = c.admit(Resume)
		return c.Config.KubernetesVersion, err
	}
	if version, err := admit(""); version != "1.34" || err != nil {
		t.Errorf("got %s, %v", version, err)
	}
	_, err := admit(`kubernetesVersion: "1.36"`)
	wantError(t, err, "kubernetesVersion is 1.34, not 1.36")
}
