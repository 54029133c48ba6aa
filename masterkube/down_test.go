package masterkube

import (
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"multipass-autoscaler/internal/driver/kubeadm"
	"multipass-autoscaler/internal/service/server"
	"multipass-autoscaler/test/must"
)

// leaveProviderFiles makes what a provider with no VMs does.
func leaveProviderFiles(t *testing.T, c Cluster) {
	t.Helper()
	c.Config.Listen = "127.0.0.1:0"
	drivers, err := c.drivers(kubeadm.Ranges{})
	must.Succeed(t, err)
	s, err := server.Open(server.Options{Options: drivers.Options})
	must.Succeed(t, err)
	must.Succeed(t, s.Close())
}

func down(t *testing.T, c Cluster, wantFound bool) {
	t.Helper()
	if found, err := c.Down(t.Context(), false); found != wantFound || err != nil {
		t.Fatalf("Down returned %v, %v", found, err)
	}
}

func TestDownRemovesADirectoryThatIsAllOurs(t *testing.T) {
	c := newCluster(t, "")
	must.Succeed(t, c.claim())
	leaveProviderFiles(t, c)
	for _, file := range []string{"kubeconfig", ".kubeconfig-123", logFile, "ssh/key", "ssh/dev-small-44ap-ab2cd.json"} {
		write(t, c.path(file), "")
	}
	down(t, c, true)
	if _, err := os.Stat(c.Dir); err == nil {
		t.Errorf("left behind: %v", filesIn(t, c.Dir))
	}
	down(t, c, false)
}

func TestDownLeavesAnEmptyDirectoryThatTheUserMade(t *testing.T) {
	c := newCluster(t, "")
	c.Dir = t.TempDir()
	must.Succeed(t, c.claim())
	down(t, c, true)
	if left, err := os.ReadDir(c.Dir); err != nil || len(left) > 0 {
		t.Errorf("the directory holds %v, %v", left, err)
	}
}

func TestDownLeavesTheUsersFiles(t *testing.T) {
	common := []string{"guest-logs/notes.log", "images/2024.tar", "images/app.tar", "notes.txt", "pki/mine.crt", "ssh/config"}
	for name, test := range map[string]struct {
		up, provider bool
		theirs       []string
	}{
		"after up":         {up: true, provider: true, theirs: common},
		"after a short up": {up: true, theirs: common},
		"after serve":      {provider: true, theirs: []string{"kubeconfig", "provider.log"}},
		"with no cluster":  {theirs: []string{"cloud-config.yaml", "kubeconfig", "pki/ca.crt", "port"}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, "")
			for _, file := range test.theirs {
				write(t, c.path(file), "theirs")
			}
			if test.up {
				must.Succeed(t, c.claim())
			}
			if test.provider {
				leaveProviderFiles(t, c)
			}
			down(t, c, test.up || test.provider)
			if diff := cmp.Diff(test.theirs, filesIn(t, c.Dir)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestDownDoesNotClaimSuccessWithoutTheStore(t *testing.T) {
	c := newCluster(t, "")
	must.Succeed(t, c.writeRecord(&record{Format: recordFormat, ControlPlane: "dev-cp"}))
	_, err := c.Down(t.Context(), false)
	wantError(t, err, "delete dev-cp and the cluster's other VMs")
	if diff := cmp.Diff([]string{"cluster.json"}, filesIn(t, c.Dir)); diff != "" {
		t.Error(diff)
	}
}

func TestDownPurgesNoVMThatAStrangeFileNames(t *testing.T) {
	c := newCluster(t, "")
	write(t, c.path(probeFile), "bystander")
	_, err := c.Down(t.Context(), false)
	wantError(t, err, "is not ours")
}

func TestAForgottenHostTakesDoctorsVMWithIt(t *testing.T) {
	const vm = "dev-doctor-abcdefghij"
	c := newCluster(t, "")
	write(t, c.path(probeFileOf("attic")), vm+"\nme@attic")
	left, err := c.ForgetHost(t.Context(), "attic")
	must.Succeed(t, err)
	if diff := cmp.Diff([]string{vm}, left); diff != "" {
		t.Error(diff)
	}
	_, err = c.ForgetHost(t.Context(), "attic")
	wantError(t, err, `is called "attic"`)
}
