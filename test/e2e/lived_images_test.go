//go:build e2e

package e2e

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"multipass-autoscaler/internal/service/server"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/proto/adminpb"
	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/testbed"
)

// wantFile runs a pod of the image on the database's node, which must find the file in it.
func (c *livedIn) wantFile(t *testing.T, image string, policy corev1.PullPolicy, file string) {
	t.Helper()
	c.CreatePod(t, &corev1.Pod{Name: "look", Spec: corev1.PodSpec{
		NodeName: c.dbNode, RestartPolicy: corev1.RestartPolicyNever,
		Containers: []corev1.Container{{Name: "look", Image: image, ImagePullPolicy: policy, Command: []string{"ls", file}}},
	}})
	sandboxtest.Eventually(t, func() error { return wantText(c.mustKubectl(t, "get", "pod", "look"), "Completed") })
	c.mustKubectl(t, "delete", "pod", "look")
}

func (c *livedIn) tagMoves(t *testing.T) {
	const image = "docker.io/library/moving:latest"
	for _, program := range []string{"true", "false"} {
		must.Succeed(t, host.PublishImage(image, "/bin/"+program))
		c.wantFile(t, image, corev1.PullAlways, "/"+program)
	}
}

func (c *livedIn) ownImages(t *testing.T) {
	must.Succeed(t, wantText(c.mustKubectl(t, "-n", "kube-public", "get", "configmap", "local-registry-hosting", "-o", "yaml"), `host: "localhost:5001"`))
	must.Succeed(t, host.PushImage(t.Context(), "http://"+pushAddress, "app", "1", "/bin/echo"))
	c.wantFile(t, "localhost:5001/app:1", corev1.PullIfNotPresent, "/echo")
	c.wantFile(t, pushAddress+"/app:1", corev1.PullIfNotPresent, "/echo")

	standby := func() (names []string) {
		for _, machine := range slices.DeleteFunc(c.cli.Settle(t).GetMachines(), func(m *adminpb.Machine) bool { return m.GetRole() != "standby" }) {
			names = append(names, machine.GetName())
		}
		return names
	}
	before := standby()
	var archive bytes.Buffer
	must.Succeed(t, host.WriteImage(&archive, "docker.io/library/mine:latest", "/bin/cat"))
	load := c.cli.Command(t.Context(), "image", "load", "-")
	load.Stdin = &archive
	_, err := testbed.Output(load)
	must.Succeed(t, err)
	c.wantFile(t, "mine", corev1.PullNever, "/cat")
	c.wantFile(t, "mine", corev1.PullAlways, "/cat")
	if after := standby(); !slices.Equal(after, before) || len(after) != 1 {
		t.Errorf("the standby VMs were %v, and are %v", before, after)
	}

	listed := c.cli.Run(t, "image", "list")
	must.Succeed(t, errors.Join(wantText(listed, "docker.io/library/mine:latest"), wantText(listed, "localhost:5001/app:1")))
	c.cli.Run(t, "image", "remove", "mine")
	if left := c.cli.Run(t, "image", "list") + host.Shell(t, c.dbNode, "ctr -n k8s.io images list -q"); strings.Contains(left, "mine:latest") {
		t.Errorf("the image is still there:\n%s", left)
	}
}

func eachLayerCameOnce(t *testing.T) {
	downloads := host.LayerDownloads()
	t.Logf("%d layers", len(downloads))
	for digest, count := range downloads {
		if count != 1 {
			t.Errorf("%s was sent %d times", digest, count)
		}
	}
	if len(downloads) == 0 {
		t.Error("no layer was sent")
	}
}

func (c *livedIn) pullWithoutTheCache(t *testing.T) {
	const image = "docker.io/library/direct:1"
	must.Succeed(t, errors.Join(host.PublishImage(image, "/bin/sleep"), server.Stop(t.Context(), c.cli.StateDir)))
	c.wantFile(t, image, corev1.PullIfNotPresent, "/sleep")
	c.wantRecord(t)
	c.bringUp(t, "start")
}

func (c *livedIn) cacheOutlastsDown(t *testing.T) {
	c.cli.Run(t, "down")
	if left, err := os.ReadDir(c.cli.StateDir); err == nil {
		t.Errorf("down has left %v", left)
	}
	must.Succeed(t, wantText(c.cli.Run(t, "cache", "list"), testbed.Busybox))
	c.cli.Run(t, "cache", "clear")
	must.Succeed(t, wantText(c.cli.Run(t, "cache", "list"), "takes 0.0Mi"))
}
