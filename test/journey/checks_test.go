//go:build multipass

package journey

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"multipass-autoscaler/proto/adminpb"
	"multipass-autoscaler/provider/marks"
	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/testbed"
)

// askCluster repeats a request, as an API server on a busy laptop fails some.
func (j *journey) askCluster(t *testing.T, request func(context.Context) error) {
	t.Helper()
	j.eventually(t, func() error {
		ctx, cancel := context.WithTimeout(j.ctx, j.base.Multipass.Timeouts.Answer())
		defer cancel()
		return request(ctx)
	})
}

// settle waits until the provider is idle with so many nodes, and Multipass and the cluster agree with it.
func (j *journey) settle(t *testing.T, nodes int) (status *adminpb.StatusResponse) {
	t.Helper()
	j.askCluster(t, func(ctx context.Context) error {
		status = j.status(t)
		if int(status.GetGroups()[0].GetTarget()) < nodes {
			t.Fatalf("the provider has given up:\n%s", j.command(t, "status"))
		}
		busy := slices.ContainsFunc(status.GetMachines(), func(m *adminpb.Machine) bool { return m.GetActivity() != "" })
		if busy || len(status.GetInstances()) != nodes || int(status.GetGroups()[0].GetReady()) != nodes {
			return fmt.Errorf("want %d nodes and no work, got:\n%s", nodes, j.command(t, "status"))
		}
		workers, err := j.cluster.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: marks.GroupLabel + "=" + group})
		if err != nil || len(workers.Items) != nodes {
			return fmt.Errorf("want %d Nodes, got %d: %w", nodes, len(workers.Items), err)
		}
		return j.checkVMs(status)
	})
	return status
}

func (j *journey) checkVMs(status *adminpb.StatusResponse) error {
	want := []string{j.bystander.name}
	for _, machine := range status.GetMachines() {
		want = append(want, machine.GetName())
	}
	slices.Sort(want)
	vms, err := j.vms()
	if got := slices.Sorted(maps.Keys(vms)); err == nil && !slices.Equal(got, want) {
		return fmt.Errorf("want the VMs %v, got %v", want, got)
	}
	return err
}

// wantServingPod starts a pod on a worker, fetches a page from it through the control plane, and deletes it.
func (j *journey) wantServingPod(t *testing.T, changes ...func(*corev1.Pod)) {
	t.Helper()
	pods := j.cluster.Client.CoreV1().Pods(metav1.NamespaceDefault)
	pod := testbed.WebPod("web-"+strings.ToLower(rand.Text()[:6]), map[string]string{marks.GroupLabel: group})
	for _, change := range changes {
		change(pod)
	}
	j.askCluster(t, func(ctx context.Context) error {
		_, err := pods.Create(ctx, pod, metav1.CreateOptions{})
		return ignore(err, metav1.StatusReasonAlreadyExists)
	})
	j.askCluster(t, func(ctx context.Context) error {
		page, err := pods.ProxyGet("http", pod.Name, "8080", "hostname", nil).DoRaw(ctx)
		if err == nil && strings.TrimSpace(string(page)) != pod.Name {
			t.Fatalf("%s has answered for %s", page, pod.Name)
		}
		return err
	})
	j.askCluster(t, func(ctx context.Context) error {
		return ignore(pods.Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0)), metav1.StatusReasonNotFound)
	})
}

func ignore(err error, reason metav1.StatusReason) error {
	if apierrors.ReasonForError(err) == reason {
		return nil
	}
	return err
}

// wantMount has the guest read what the host has just written.
func (j *journey) wantMount(t *testing.T, vm string) {
	t.Helper()
	if len(j.base.NodeGroups[0].Mounts) == 0 {
		return
	}
	word := rand.Text()
	must.Succeed(t, os.WriteFile(j.path("shared/"+word), []byte(word), 0o644))
	var got string
	j.eventually(t, func() (err error) { // On a busy host, Multipass gives up on its login.
		got, err = j.multipass.Exec(j.ctx, vm, "sh", "-c", `cat "$0" 2>&1 || true`, guestShared+"/"+word)
		return err
	})
	if got != word {
		t.Errorf("%s does not see the shared directory: %s\n%s", vm, got, j.command(t, "status"))
	}
}

// wantWorkingNode returns the name of the one node.
func (j *journey) wantWorkingNode(t *testing.T) string {
	t.Helper()
	name := j.settle(t, 1).GetInstances()[0].GetName()
	j.wantServingPod(t)
	j.wantMount(t, name)
	return name
}

func (j *journey) node(t *testing.T, name string) (node *corev1.Node) {
	t.Helper()
	j.askCluster(t, func(ctx context.Context) (err error) {
		node, err = j.cluster.Client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
		return err
	})
	return node
}
