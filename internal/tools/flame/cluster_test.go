//go:build linux

package flame

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"multipass-autoscaler/internal/base/logging"
	"multipass-autoscaler/internal/driver/kubeadm"
	"multipass-autoscaler/internal/tools/guestshell"
	"multipass-autoscaler/internal/tools/guestshell/guestshelltest"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/provider"
	"multipass-autoscaler/test/must"
)

var plane sandboxtest.Shared

func TestMain(m *testing.M) {
	logging.Setup()
	defer plane.Stop()
	m.Run()
}

func running(name string) corev1.ContainerStatus {
	return corev1.ContainerStatus{Name: name, ContainerID: "containerd://" + name + "-id", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}
}

// newPod makes a namespace with one pod, of whose containers app runs and crashed does not.
func newPod(t *testing.T, namespace string, labels map[string]string) Options {
	core := plane.Get(t).Client.CoreV1()
	_, err := core.Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace, Labels: labels}}, metav1.CreateOptions{})
	must.Succeed(t, err)
	pod, err := core.Pods(namespace).Create(t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: namespace + "-api-1"},
		Spec:       corev1.PodSpec{NodeName: namespace + "-node", Containers: []corev1.Container{{Name: "app", Image: "x"}, {Name: "crashed", Image: "x"}}},
	}, metav1.CreateOptions{})
	must.Succeed(t, err)
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{running("app"), {Name: "crashed", ContainerID: "containerd://old"}}
	_, err = core.Pods(namespace).UpdateStatus(t.Context(), pod, metav1.UpdateOptions{})
	must.Succeed(t, err)
	return Options{Cluster: plane.Get(t).Config, Namespace: namespace, Pod: pod.Name, Image: "tools", Progress: io.Discard}
}

func TestFindTarget(t *testing.T) {
	newPod(t, "shop", nil)
	for _, test := range [][4]string{
		{"shop", "pod/shop-api-1", "", "map[app-id:app]"},
		{"shop", "shop-api-1", "crashed", "container crashed of pod shop-api-1 is not running; see: kubectl describe pod -n shop shop-api-1"},
		{"shop", "shop-api-1", "web", `pod shop-api-1 has no container "web"; choose from app, crashed`},
		{"default", "shop-api", "", `there is no pod "shop-api" in namespace "default"; try -n shop -p shop-api-1`},
		{"shop", "db", "", `there is no pod "db" in namespace "shop"; see: kubectl get pods --all-namespaces`},
	} {
		found, err := findTarget(t.Context(), plane.Get(t).Client, test[0], test[1], test[2])
		got := fmt.Sprint(found.containers)
		if err != nil {
			got = err.Error()
		}
		if diff := cmp.Diff(test[3], got); diff != "" {
			t.Error(diff)
		}
	}
}

func TestDebugPodIsRemovedOnEveryWayOut(t *testing.T) {
	unpullable := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull", Message: "no such image"}}
	for name, test := range map[string]struct {
		// Without a status, the user interrupts.
		status *corev1.PodStatus
		want   string
	}{
		"interrupted": {nil, "context canceled"},
		"unpullable":  {&corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: debugContainer, State: unpullable}}}, "cannot start: no such image"},
		"no-room":     {&corev1.PodStatus{Phase: corev1.PodFailed, Message: "out of pods"}, "refused the debug pod: out of pods"},
		"no-node":     {&corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{running(debugContainer)}}, "finding the node's architecture"},
	} {
		t.Run(name, func(t *testing.T) {
			options := newPod(t, name, nil)
			pods := plane.Get(t).Client.CoreV1().Pods(name)
			debugPods := func() []corev1.Pod {
				list, err := pods.List(t.Context(), metav1.ListOptions{FieldSelector: "metadata.name!=" + options.Pod})
				must.Succeed(t, err)
				return list.Items
			}
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			ended := make(chan error, 1)
			go func() {
				_, err := Capture(ctx, options)
				ended <- err
			}()
			sandboxtest.Eventually(t, func() error {
				if len(debugPods()) == 0 {
					return errors.New("there is no debug pod")
				}
				return nil
			})
			if pod := debugPods()[0]; test.status == nil {
				interrupt()
			} else {
				pod.Status = *test.status
				_, err := pods.UpdateStatus(t.Context(), &pod, metav1.UpdateOptions{})
				must.Succeed(t, err)
			}
			if err := <-ended; err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v", err)
			}
			if left := debugPods(); len(left) > 0 {
				t.Errorf("%s is left", left[0].Name)
			}
		})
	}
}

func TestPodSecurityRefusalNamesTheWayOut(t *testing.T) {
	_, err := Capture(t.Context(), newPod(t, "guarded", map[string]string{"pod-security.kubernetes.io/enforce": "baseline"}))
	if err == nil || !strings.Contains(err.Error(), "violates PodSecurity") || !strings.HasSuffix(err.Error(), "--debug-namespace") {
		t.Errorf("got %v", err)
	}
}

func TestTheDebugPodIsOutsideTheDefaultAppArmorProfile(t *testing.T) {
	if diff := cmp.Diff(&corev1.AppArmorProfile{Type: corev1.AppArmorProfileTypeUnconfined}, leastPrivilege().AppArmorProfile); diff != "" {
		t.Error(diff)
	}
}

func TestNodeIsHeldDuringAScript(t *testing.T) {
	nodes := plane.Get(t).Client.CoreV1().Nodes()
	disabled := map[string]string{provider.ScaleDownDisabled: "true"}
	vms := &guestshelltest.VMs{}
	for _, meta := range []metav1.ObjectMeta{
		{Name: "plain"},
		{Name: "held-by-its-owner", Annotations: disabled},
		{Name: "held-by-a-killed-provider", Annotations: disabled, Labels: map[string]string{holdLabel: "true"}},
	} {
		_, err := nodes.Create(t.Context(), &corev1.Node{ObjectMeta: meta}, metav1.CreateOptions{})
		must.Succeed(t, err)
		vms.Set(meta.Name, "small", provider.Running)
	}
	held := func(name string) bool {
		node, err := nodes.Get(t.Context(), name, metav1.GetOptions{})
		must.Succeed(t, err)
		return node.Annotations[provider.ScaleDownDisabled] == "true"
	}

	ctx, interrupt := context.WithCancel(t.Context())
	profiler := &VMs{Guests: guestshell.Guests{VMs: vms, Runner: guestshelltest.Runner(func(_ context.Context, vm string, _ kubeadm.Script) ([]byte, error) {
		if !held(vm) {
			t.Errorf("%s can be scaled down in mid-script", vm)
		}
		if vm == "plain" {
			interrupt()
		}
		return nil, nil
	})}}
	must.Succeed(t, profiler.Attach(ctx, plane.Get(t).Config))
	for _, name := range []string{"held-by-its-owner", "plain"} {
		_, err := profiler.Run(ctx, name, "true", nil, nil)
		must.Succeed(t, err)
	}
	for name, want := range map[string]bool{"plain": false, "held-by-its-owner": true, "held-by-a-killed-provider": false} {
		if held(name) != want {
			t.Errorf("%s: held is %t", name, !want)
		}
	}
}

func TestNodeIsHeldWhileTheUserChooses(t *testing.T) {
	const node = "asking-node"
	options, nodes, vms := newPod(t, "asking", nil), plane.Get(t).Client.CoreV1().Nodes(), &guestshelltest.VMs{}
	_, err := nodes.Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node}}, metav1.CreateOptions{})
	must.Succeed(t, err)
	vms.Set(node, "small", provider.Running)
	profiler := &VMs{Guests: guestshell.Guests{VMs: vms, Runner: guestshelltest.Runner(func(context.Context, string, kubeadm.Script) ([]byte, error) {
		return []byte("app-id\t70\t7\t1\t0\t0\tpython\napp-id\t80\t8\t1\t0\t0\tpython\n"), nil
	})}}
	must.Succeed(t, profiler.Attach(t.Context(), options.Cluster))
	shell := func(ctx context.Context, script string, args []string, stdin []byte) ([]byte, error) {
		return profiler.Run(ctx, node, script, args, stdin)
	}
	isHeld := func() error {
		current, err := nodes.Get(t.Context(), node, metav1.GetOptions{})
		must.Succeed(t, err)
		if current.Annotations[provider.ScaleDownDisabled] != "true" {
			return errors.New("the node can be scaled down")
		}
		return nil
	}
	answers, keyboard := io.Pipe()
	options.Image, options.PySpy, options.Choice = "", "testdata/workload.py", Choice{Answers: answers, Questions: io.Discard}
	options.VM = func(context.Context, string) Shell { return shell }
	var capture sync.WaitGroup
	capture.Go(func() {
		_, err := Capture(t.Context(), options)
		answers.CloseWithError(err)
	})

	_, err = io.WriteString(keyboard, "not an answer\n")
	must.Succeed(t, err)
	sandboxtest.Eventually(t, isHeld)
	t.Log("Another profile's script gets its turn meanwhile, and does not end the hold.")
	_, err = shell(t.Context(), "true", nil, nil)
	must.Succeed(t, errors.Join(err, isHeld(), keyboard.Close()))
	capture.Wait()
	if isHeld() == nil {
		t.Error("the hold outlasts the profile")
	}
}
