package main

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/internal/driver/nodes"
	"multipass-autoscaler/internal/tools/sandbox"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/provider/marks"
	"multipass-autoscaler/test/must"
)

// TestAdminCommands gives no --state-dir, so each command also has to find the sandbox. Each
// subtest has a group of its own.
func TestAdminCommands(t *testing.T) {
	t.Setenv("PATH", sandboxtest.Tools(t)+string(filepath.ListSeparator)+os.Getenv("PATH"))
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	t.Chdir(t.TempDir())
	cfg, configErr := config.Parse([]byte("listen: 127.0.0.1:0\nnodeGroups: [{name: plain}, {name: guarded}, {name: faulty}, {name: watched}]"), ".")
	dir, dirErr := statedir.Sandbox("dev")
	must.Succeed(t, errors.Join(configErr, dirErr))
	box, err := sandbox.Start(t.Context(), sandbox.Options{Config: cfg, StateDir: dir})
	must.Succeed(t, err)
	defer box.Stop()
	access, err := nodes.RESTConfig(box.Kubeconfig, "")
	must.Succeed(t, err)
	cluster := kubernetes.NewForConfigOrDie(access)

	t.Run("the life of a node", func(t *testing.T) { checkLifeOfANode(t, cluster) })
	t.Run("a disruption budget", func(t *testing.T) { checkDisruptionBudget(t, cluster) })
	t.Run("faults", checkFaults)
	t.Run("watch", checkWatch)
	t.Run("image load", checkImageLoad)
	t.Run("rollout", func(t *testing.T) {
		succeeds(t, "rollout --wait", "Every node matches")
		fails(t, "rollout nowhere", "unknown node group")
	})
}

func checkLifeOfANode(t *testing.T, cluster kubernetes.Interface) {
	name := scaleToOneNode(t, cluster, "plain")
	cordoned := func() bool {
		node, err := cluster.CoreV1().Nodes().Get(t.Context(), name, metav1.GetOptions{})
		must.Succeed(t, err)
		return node.Spec.Unschedulable
	}
	succeeds(t, "scale plain 1", "is 1 already")
	fails(t, "scale plain 6", "takes 0 to 5 nodes")
	fails(t, "scale plane 1", "the groups are plain, guarded")
	fails(t, "node stop plain", `no node named "plain"`)
	succeeds(t, "__complete scale p", "plain\n")
	succeeds(t, "__complete node stop d", name)

	succeeds(t, "node stop "+name, "is stopped")
	if !cordoned() {
		t.Error("a stopped node takes pods")
	}
	succeeds(t, "status -o json", `"phase": "stopped"`)
	succeeds(t, "node start "+name, "is Ready")
	if cordoned() {
		t.Error("a started node is still cordoned")
	}
	var report struct{ MetricsURL string }
	must.Succeed(t, json.Unmarshal([]byte(succeeds(t, "status -o json", name)), &report))
	response, err := http.Get(report.MetricsURL)
	must.Succeed(t, err)
	defer response.Body.Close()
	if page, _ := io.ReadAll(response.Body); !bytes.Contains(page, []byte(`node_ready_seconds_count{group="plain"} 1`+"\n")) {
		t.Errorf("want one launch timed, and no restart:\n%s", page)
	}

	succeeds(t, "node adopt", "no node to adopt")
	succeeds(t, "node delete -o json "+name, `"state": "deleted"`)
	if _, err := cluster.CoreV1().Nodes().Get(t.Context(), name, metav1.GetOptions{}); err == nil {
		t.Error("the Node is still there")
	}
}

func checkDisruptionBudget(t *testing.T, cluster kubernetes.Interface) {
	meta := metav1.ObjectMeta{Name: "db", Labels: map[string]string{"app": "db"}}
	pods := cluster.CoreV1().Pods("default")
	pod := &corev1.Pod{ObjectMeta: meta, Spec: corev1.PodSpec{
		NodeName: scaleToOneNode(t, cluster, "guarded"), Containers: []corev1.Container{{Name: "db", Image: "db"}},
	}}
	_, err := cluster.PolicyV1().PodDisruptionBudgets("default").Create(t.Context(), &policyv1.PodDisruptionBudget{
		ObjectMeta: meta,
		Spec:       policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.FromInt32(1)), Selector: &metav1.LabelSelector{MatchLabels: meta.Labels}},
	}, metav1.CreateOptions{})
	must.Succeed(t, err)
	sandboxtest.Eventually(t, func() error { // The namespace's service account may not exist yet.
		_, err := pods.Create(t.Context(), pod, metav1.CreateOptions{})
		return err
	})
	sandboxtest.Eventually(t, func() error {
		current, err := pods.Get(t.Context(), "db", metav1.GetOptions{})
		if status := succeeds(t, "status", ""); err == nil && (current.Status.Phase != corev1.PodRunning || !strings.Contains(status, "default/db")) {
			return fmt.Errorf("the pod is %s, and the status is\n%s", current.Status.Phase, status)
		}
		return err
	})

	fails(t, "scale guarded 0", "(default/db)")
	scale := runInBackground(t, "scale guarded 0 --wait --lose-data")
	scale.await(t, "the local data of default/db")
	scale.await(t, "PodDisruptionBudget db")
	if rest, code := scale.interrupt(); code != exitInterrupted || !strings.Contains(rest, "carries on") {
		t.Errorf("after Ctrl-C: exit code %d, %q", code, rest)
	}
	succeeds(t, "status", "PodDisruptionBudget db")
	succeeds(t, "scale guarded 0 --wait --override-budgets", "Scaled guarded")
}

func checkFaults(t *testing.T) {
	succeeds(t, "fault list -o json", `"faults": []`)
	fails(t, "fault add faulty broken", "capacity, slow, join and preempt")
	fails(t, "fault add faulty slow", "needs --delay")
	fails(t, "fault add faulty join --for 0s", "above zero")
	succeeds(t, "fault add faulty capacity --count 1 --for 1h", "after 1 more, or in")
	fails(t, "scale faulty 1 --wait", "out of capacity")
	succeeds(t, "fault list", "No fault")

	succeeds(t, "fault add faulty slow --delay 1h", "slow by 1h")
	succeeds(t, "fault add faulty join", "when cleared")
	fails(t, "fault clear 2", "use --id")
	fails(t, "fault clear --id 0", "--id takes a number")
	succeeds(t, "fault clear --id 2", "cleared: 1")
	fails(t, "scale faulty 1 --wait", "rehearsed")
	succeeds(t, "fault clear faulty", "cleared: 1")
	succeeds(t, "scale faulty 1 --wait", "Scaled faulty")
}

func checkWatch(t *testing.T) {
	watch := runInBackground(t, "status --watch -o json")
	if first := watch.await(t, "watched"); !json.Valid([]byte(first)) {
		t.Errorf("a line is not JSON: %s", first)
	}
	succeeds(t, "scale watched 1", "Scaling watched from 0 to 1")
	watch.await(t, `"name":"watched","min":0,"max":5,"target":1,"ready":1`)
	if rest, code := watch.interrupt(); code != 0 {
		t.Errorf("after Ctrl-C: exit code %d, %q", code, rest)
	}
}

func checkImageLoad(t *testing.T) {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for name, content := range map[string]string{
		"manifest.json": `[{"RepoTags": ["app:1.0"], "Config": "config.json"}]`, "config.json": `{"rootfs": {"type": "layers"}}`,
	} {
		must.Succeed(t, w.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))}))
		_, err := io.WriteString(w, content)
		must.Succeed(t, err)
	}
	// This podman has two images, and fails halfway through saving one.
	const podman = `#!/bin/sh
case "$*" in
"image inspect app:latest" | "image inspect broken:1") ;;
"save app:latest") exec /bin/cat app.tar ;;
"save broken:1") /bin/cat app.tar; echo no space left >&2; exit 1 ;;
*) echo image not known >&2; exit 125 ;;
esac`
	engines := t.TempDir()
	must.Succeed(t, errors.Join(w.Close(), os.WriteFile(filepath.Join(engines, "podman"), []byte(podman), 0o700),
		os.WriteFile("app.tar", archive.Bytes(), 0o600), os.WriteFile("Dockerfile", []byte("FROM scratch"), 0o600)))
	t.Setenv("PATH", engines)
	fails(t, "image load broken:1", "podman save: exit status 1: no space left")
	fails(t, "image load other:1.0", "docker is not installed\n  podman says: image not known")
	fails(t, "image load Dockerfile", "image archive")
	succeeds(t, "image list", "No image")
	succeeds(t, "image load app.tar", "Loaded app.tar, as docker.io/library/app:1.0")
	succeeds(t, "image list", "docker.io/library/app:1.0")
	succeeds(t, "image remove app:1.0", "Removed")
	fails(t, "image remove app:1.0", "app:1.0")
	succeeds(t, "image load app", "docker.io/library/app:1.0")
}

func scaleToOneNode(t *testing.T, cluster kubernetes.Interface, group string) (name string) {
	t.Helper()
	succeeds(t, "scale "+group+" 1 --wait", "Scaled "+group+" from 0 to 1.")
	list, err := cluster.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{LabelSelector: marks.GroupLabel + "=" + group})
	if err != nil || len(list.Items) != 1 || !marks.Ready(&list.Items[0]) {
		t.Fatalf("want one Ready Node, got %v, %v", list, err)
	}
	return list.Items[0].Name
}
