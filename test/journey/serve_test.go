//go:build multipass

package journey

import (
	"testing"

	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/testbed"
)

// overServe is true if the settings name a cluster, so that the host need not carry a control plane VM.
func (j *journey) overServe() bool { return j.base.Kubeconfig != "" }

func (j *journey) needOwnCluster(t *testing.T) {
	if j.overServe() {
		t.Skip("the settings name a cluster that exists")
	}
}

// serve runs the provider in place of the one that runs.
func (j *journey) serve(t *testing.T) {
	t.Helper()
	if j.served != nil {
		j.served.Kill() // Windows has no way to interrupt it.
	}
	j.served = testbed.Start(j.owner, j.prepare(j.ctx, j.program(), "serve"))
	j.eventually(t, func() error {
		if j.served.Exited() {
			t.Fatalf("serve has exited:\n%s", j.served.Log())
		}
		_, err := j.try(j.program(), "status")
		return err
	})
	j.cluster = testbed.Connect(t, j.base.Kubeconfig)
	j.letNodesIn(t)
	version, err := j.cluster.Client.Discovery().ServerVersion()
	must.Succeed(t, err)
	j.report.kubernetes = version.GitVersion + ", over serve"
}
