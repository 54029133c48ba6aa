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
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/provider/marks"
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
	_, err := core.Namespaces().Create(t.Context(), &corev1.Namespace{Name: namespace, Labels: labels}, metav1.CreateOptions{})
	must.Succeed(t, err)
	pod, err := core.Pods(namespace).Create(t.Context(), &corev1.Pod{
		Name: namespace + "-api-1",
		Spec: corev1.PodSpec{NodeName: namespace + "-node", Containers: []corev1.Container{{Name: "app", Image: "x"}, {Name: "crashed", Image: "x"}}},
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

func isHeld(t *testing.T, name string) bool {
	node, err := plane.Get(t).Client.CoreV1().Nodes().Get(t.Context(), name, metav1.GetOptions{})
	must.Succeed(t, err)
	return node.Annotations[marks.ScaleDownDisabled] == "true"
}

func TestOnlyOurOwnHoldsAreRemoved(t *testing.T) {
	nodes := plane.Get(t).Client.CoreV1().Nodes()
	disabled := map[string]string{marks.ScaleDownDisabled: "true"}
	for _, meta := range []metav1.ObjectMeta{
		{Name: "plain"},
		{Name: "held-by-its-owner", Annotations: disabled},
		{Name: "held-by-a-killed-provider", Annotations: disabled, Labels: map[string]string{holdLabel: "true"}},
	} {
		_, err := nodes.Create(t.Context(), &corev1.Node{ObjectMeta: meta}, metav1.CreateOptions{})
		must.Succeed(t, err)
	}

	holds := NewHolds(t.Context(), nodes)
	for _, name := range []string{"held-by-its-owner", "plain"} {
		ctx, interrupt := context.WithCancel(t.Context())
		must.Succeed(t, holds.During(ctx, name, func() error {
			must.Succeed(t, holds.During(ctx, name, func() error { return nil }))
			if !isHeld(t, name) {
				t.Errorf("%s can be scaled down once the first of two profiles ends", name)
			}
			interrupt()
			return nil
		}))
	}
	for name, want := range map[string]bool{"plain": false, "held-by-its-owner": true, "held-by-a-killed-provider": false} {
		if isHeld(t, name) != want {
			t.Errorf("%s: held is %t", name, !want)
		}
	}
}

func TestNodeIsHeldWhileTheUserChooses(t *testing.T) {
	options := newPod(t, "asking", nil)
	answers, keyboard := io.Pipe()
	options.Image, options.PySpy, options.Choice = "", "testdata/workload.py", Choice{Answers: answers, Questions: io.Discard}
	holds := make(chan context.Context, 1)
	options.OpenVM = func(hold context.Context, _ string) (Shell, error) {
		holds <- hold
		return func(context.Context, string, []string, []byte) ([]byte, error) {
			return []byte("app-id\t70\t7\t1\t0\t0\tpython\napp-id\t80\t8\t1\t0\t0\tpython\n"), nil
		}, nil
	}
	var capture sync.WaitGroup
	capture.Go(func() {
		_, err := Capture(t.Context(), options)
		answers.CloseWithError(err)
	})

	_, err := io.WriteString(keyboard, "not an answer\n")
	must.Succeed(t, err)
	hold := <-holds
	must.Succeed(t, errors.Join(hold.Err(), keyboard.Close()))
	capture.Wait()
	if hold.Err() == nil {
		t.Error("the hold outlasts the profile")
	}
}
