//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/rig"
	"multipass-autoscaler/test/testbed"
)

// No registry has these.
const (
	earlyImage = "example.test/early:1"
	lateImage  = "example.test/late:1"
)

// upPods names two pods, one on each worker.
func upPods() []string { return []string{"left", "right"} }

// loadImage loads an image that has busybox in it.
func (c *upCluster) loadImage(t *testing.T, image string) {
	t.Helper()
	archive, err := os.Create(filepath.Join(t.TempDir(), "image.tar"))
	must.Succeed(t, err)
	must.Succeed(t, errors.Join(host.WriteImage(archive, image, rig.Multipass), archive.Close()))
	c.cli.Run(t, "image", "load", archive.Name())
}

func (c *upCluster) loadImageEarly(t *testing.T) {
	c.loadImage(t, earlyImage)
	must.Succeed(t, wantText(host.Shell(t, c.summary.ControlPlane, "ctr -n k8s.io images list -q"), earlyImage))
}

func (c *upCluster) loadImageLate(t *testing.T) {
	c.loadImage(t, lateImage)
	for _, node := range c.Nodes(t, "") {
		must.Succeed(t, wantText(host.Shell(t, node.Name, "ctr -n k8s.io images list -q"), lateImage))
	}
}

func (c *upCluster) hpaScalesUp(t *testing.T) {
	app, load := filepath.Join(sandboxtest.Root(t), "examples", "hpa.yaml"), filepath.Join(sandboxtest.Root(t), "examples", "hpa-load.yaml")
	start := time.Now()
	reached := func(what string) { t.Logf("%5.1fs  %s", time.Since(start).Seconds(), what) }

	c.mustKubectl(t, "apply", "-f", app)
	c.growTo(t, 1)
	c.waitForBurners(t, 1, 1)
	reached("the first replica is ready, on a new node")
	c.mustKubectl(t, "apply", "-f", load)
	c.waitForBurners(t, 2, 1)
	reached("the HPA has asked for more")
	c.growTo(t, 2)
	c.waitForBurners(t, 2, 2)
	reached("the second replica is ready, on a new node")

	// These pods hold the nodes from here on.
	for _, name := range upPods() {
		c.CreatePod(t, earlyImagePod(name))
	}
	sandboxtest.Eventually(t, func() error {
		if answers := c.cli.Run(t, "why", "nodes"); !strings.Contains(answers, "[no-controller, inferred]") || !strings.Contains(answers, "[no-group]") {
			return errors.New(answers)
		}
		return nil
	})
	t.Log(c.cli.Run(t, "why"))
	c.mustKubectl(t, "delete", "--wait=false", "-f", load, "-f", app)
}

// growTo does the autoscaler's part where there is none.
func (c *upCluster) growTo(t *testing.T, size int) {
	if !c.autoscaled {
		c.scale(t, size)
	}
}

func (c *upCluster) waitForBurners(t *testing.T, wanted, ready int32) {
	t.Helper()
	sandboxtest.Eventually(t, func() error {
		app, err := c.Client.AppsV1().Deployments(metav1.NamespaceDefault).Get(t.Context(), "burner", metav1.GetOptions{})
		if err == nil && (*app.Spec.Replicas < wanted || app.Status.ReadyReplicas < ready) {
			err = fmt.Errorf("%d of %d replicas are ready", app.Status.ReadyReplicas, *app.Spec.Replicas)
		}
		return err
	})
}

func earlyImagePod(name string) *corev1.Pod {
	pod := testbed.WebPod(name, nil)
	pod.Labels = map[string]string{"pod": name}
	pod.Spec.Volumes = []corev1.Volume{{Name: "data"}}
	web := &pod.Spec.Containers[0]
	web.Image, web.ImagePullPolicy = earlyImage, corev1.PullNever
	web.VolumeMounts = []corev1.VolumeMount{{Name: "data", MountPath: "/data"}}
	return pod
}

func (c *upCluster) podsTalk(t *testing.T) {
	left, right := c.RunningPod(t, upPods()[0]), c.RunningPod(t, upPods()[1])
	if left.Spec.NodeName == right.Spec.NodeName {
		t.Fatalf("both pods are on %s", left.Spec.NodeName)
	}
	for _, pod := range upPods() {
		c.mustKubectl(t, "expose", "pod", pod)
	}
	c.waitForTraffic(t)
}

// waitForTraffic has each pod fetch the other's host name through that one's Service.
func (c *upCluster) waitForTraffic(t *testing.T) {
	t.Helper()
	for i, from := range upPods() {
		to := upPods()[1-i]
		sandboxtest.Eventually(t, func() error {
			answer, err := c.kubectl(t, "exec", from, "--", "timeout", "5", "wget", "-qO-", "http://"+to+":8080/hostname")
			return errors.Join(err, wantText(answer, to))
		})
	}
}

func (c *upCluster) topNodes(t *testing.T) {
	sandboxtest.Eventually(t, func() error {
		var problems []error
		for _, node := range c.Nodes(t, "") {
			usage, err := c.kubectl(t, "top", "nodes", node.Name)
			problems = append(problems, err, wantText(usage, "Mi"))
		}
		return errors.Join(problems...)
	})
}

// firstPodsHaveTheirNetwork gives a Job one try on each of two new nodes.
func (c *upCluster) firstPodsHaveTheirNetwork(t *testing.T) {
	pod := testbed.WebPod("", nil).Spec
	pod.RestartPolicy = corev1.RestartPolicyNever
	pod.Containers[0].Command = []string{"sh", "-c", "timeout 1 wget -qO /dev/null http://kube-dns.kube-system:9153/metrics && sleep 3"}
	jobs := c.Client.BatchV1().Jobs(metav1.NamespaceDefault)
	_, err := jobs.Create(t.Context(), &batchv1.Job{Name: "at-once", Spec: batchv1.JobSpec{
		BackoffLimit: new(int32(0)), Parallelism: new(int32(2)), Completions: new(int32(2)), Template: corev1.PodTemplateSpec{Spec: pod},
	}}, metav1.CreateOptions{})
	must.Succeed(t, err)
	c.growTo(t, 2)
	sandboxtest.Eventually(t, func() error {
		job, err := jobs.Get(t.Context(), "at-once", metav1.GetOptions{})
		if err == nil && job.Status.Failed > 0 {
			t.Fatalf("a pod has failed: %s", c.mustKubectl(t, "logs", "-l", "job-name=at-once"))
		} else if err == nil && job.Status.Succeeded < 2 {
			err = fmt.Errorf("the Job is at %+v", job.Status)
		}
		return err
	})
	c.mustKubectl(t, "delete", "job", "at-once")
	c.scale(t, 0)
}
