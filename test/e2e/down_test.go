//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/multipass"
	"multipass-autoscaler/provider/marks"
	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/testbed"
)

const foreignKubeconfig = `apiVersion: v1
kind: Config
current-context: work
clusters: [{name: work, cluster: {server: "https://127.0.0.1:1"}}]
users: [{name: work, user: {username: me}}]
contexts: [{name: work, context: {cluster: work, user: work, namespace: shop}}]
`

// belongings is what a user has on the host.
type belongings struct {
	VMs        map[string]multipass.State
	Kubeconfig *clientcmdapi.Config
	StateFiles []string
}

func (c *upCluster) userKubeconfig() string { return filepath.Join(c.cli.Dir, ".kube", "config") }

func (c *upCluster) giveUserBelongings(t *testing.T) belongings {
	host.Multipass(t, "launch", "--name", lookalike, "--disk", "2G", "24.04")
	must.Succeed(t, statedir.WriteFile(c.userKubeconfig(), []byte(foreignKubeconfig)))
	must.Succeed(t, os.Chmod(c.userKubeconfig(), 0o644))
	must.Succeed(t, statedir.WriteFile(filepath.Join(c.cli.StateDir, "images", "holiday.tar"), nil))
	return c.belongings(t)
}

func (c *upCluster) belongings(t *testing.T) belongings {
	kubeconfig, err := clientcmd.LoadFromFile(c.userKubeconfig())
	must.Succeed(t, err)
	found := belongings{VMs: host.VMs(t), Kubeconfig: kubeconfig}
	must.Succeed(t, filepath.WalkDir(c.cli.StateDir, func(path string, _ os.DirEntry, err error) error {
		found.StateFiles = append(found.StateFiles, path)
		return err
	}))
	return found
}

// downLeavesBelongings runs down with a worker, while start is booting the control plane.
func (c *upCluster) downLeavesBelongings(t *testing.T) {
	c.scale(t, 1)
	must.Succeed(t, host.CutPower(c.summary.ControlPlane))
	start := c.cli.Start(t, "start")
	sandboxtest.Eventually(t, func() error {
		if host.VMs(t)[c.summary.ControlPlane] == multipass.Stopped {
			return fmt.Errorf("the control plane is still off:\n%s", start.Log())
		}
		return nil
	})
	c.cli.Run(t, "down")
	if diff := cmp.Diff(c.before, c.belongings(t)); diff != "" {
		t.Errorf("-before up +after down:\n%s", diff)
	}
	if touching := naming(lookalike, host.Commands()); len(touching) != 1 {
		t.Errorf("more than its launch has touched the bystander: %v", touching)
	}
	c.wantNoProvider(t)
	must.Succeed(t, wantText(c.cli.Run(t, "down"), "There is no cluster"))
}

// upAgainOffline has only what the first cluster left in the cache.
func (c *upCluster) upAgainOffline(t *testing.T) {
	c.configure(t, 2, "")
	defer host.CutLink()()
	c.bringUp(t, "up", "-d")
	must.Succeed(t, wantText(c.cli.Run(t, "cache", "list"), "(packages)"))
	c.cli.Run(t, "down")
}

// downRemovesOnlyOurs needs a running provider, and ends it.
func (c *servedCluster) downRemovesOnlyOurs(t *testing.T) {
	c.cli.Run(t, "scale", c.cli.Status(t).GetGroups()[0].GetName(), "1", "--wait")
	pod := testbed.WebPod("drained", map[string]string{marks.GroupLabel: c.cli.Status(t).GetGroups()[0].GetName()})
	c.CreatePod(t, pod)
	c.RunningPod(t, pod.Name)
	c.cli.Run(t, "down")
	// Without a drain, it would stay Running until the garbage collector found its Node gone.
	if left, err := c.Client.CoreV1().Pods("default").Get(t.Context(), pod.Name, metav1.GetOptions{}); err == nil {
		t.Errorf("the pod is still %s", left.Status.Phase)
	}
	want := map[string]multipass.State{testbed.ControlPlane: multipass.Running, lookalike: multipass.Stopped}
	if diff := cmp.Diff(want, host.VMs(t)); diff != "" {
		t.Errorf("VMs:\n%s", diff)
	}
	if nodes := c.Nodes(t, ""); len(nodes) != 1 || nodes[0].Name != testbed.ControlPlane {
		t.Errorf("%d Nodes are left", len(nodes))
	}
	if _, err := os.Stat(c.cli.StateDir); err == nil {
		t.Error("the state directory is still there")
	}
}
