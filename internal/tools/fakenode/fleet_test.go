package fakenode

import (
	"errors"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/provider/marks"
	"multipass-autoscaler/test/must"
)

func TestNextPhase(t *testing.T) {
	nodus := Options{StartDelay: time.Second, DefaultRunTime: time.Second}
	for _, test := range []struct {
		name               string
		options            Options
		phase              corev1.PodPhase
		duration, terminal string
		want               corev1.PodPhase
		after              time.Duration
	}{
		{name: "starts after the delay", options: nodus, phase: "Pending", want: "Running", after: time.Second},
		{name: "runs for ever by default", phase: "Running"},
		{name: "runs for one tick as nodus does", options: nodus, phase: "Running", want: "Succeeded", after: Tick - early},
		{name: "an invalid label ends nothing", options: nodus, phase: "Running", duration: "soon"},
		{name: "rounds up to a tick", phase: "Running", duration: "3s", want: "Succeeded", after: 2*Tick - early},
		{name: "fails if told to", phase: "Running", duration: "2m", terminal: "Failed", want: "Failed", after: 2*time.Minute - early},
		{name: "in any case", phase: "Running", duration: "2m", terminal: "failed", want: "Failed", after: 2*time.Minute - early},
		{name: "stays finished", options: nodus, phase: "Failed"},
	} {
		t.Run(test.name, func(t *testing.T) {
			pod := &corev1.Pod{Status: corev1.PodStatus{Phase: test.phase, Conditions: []corev1.PodCondition{{Type: "Ready", Status: "True"}}}}
			pod.Labels = map[string]string{RunDurationLabel: test.duration, TerminalPhaseLabel: test.terminal}
			if got, after := test.options.next(pod); got != test.want || after != test.after {
				t.Errorf("got %q after %s, want %q after %s", got, after, test.want, test.after)
			}
		})
	}
}

func TestFleet(t *testing.T) {
	client, ctx := sandboxtest.APIServer(t).Client, t.Context()
	nodes, pods := client.CoreV1().Nodes(), client.CoreV1().Pods(metav1.NamespaceDefault)
	fleet, err := Start(ctx, client, Options{Runs: func(pod *corev1.Pod) bool { return pod.Name != "foreign" }})
	must.Succeed(t, err)
	defer fleet.Stop()
	createPod := func(name string) {
		spec := corev1.PodSpec{NodeName: "node", Containers: []corev1.Container{{Name: "app", Image: "app"}}}
		_, err := pods.Create(ctx, &corev1.Pod{Name: name, Spec: spec}, metav1.CreateOptions{})
		must.Succeed(t, err)
	}
	podIs := func(name string, phase corev1.PodPhase) error {
		pod, err := pods.Get(ctx, name, metav1.GetOptions{})
		if err == nil && pod.Status.Phase != phase {
			err = fmt.Errorf("pod %s is %s", name, pod.Status.Phase)
		}
		return err
	}
	nodeIsReady := func() error {
		node, err := nodes.Get(ctx, "node", metav1.GetOptions{})
		if err == nil && !marks.Ready(node) {
			err = errors.New("the Node is not Ready")
		}
		return err
	}
	hasLease := func() error {
		_, err := client.CoordinationV1().Leases(corev1.NamespaceNodeLease).Get(ctx, "node", metav1.GetOptions{})
		return err
	}

	t.Log("A pod that was bound before its node came up runs, and a foreign one is left alone.")
	createPod("foreign")
	createPod("early")
	must.Succeed(t, fleet.Register(ctx, &corev1.Node{Name: "node"}))
	sandboxtest.Eventually(t, func() error { return podIs("early", corev1.PodRunning) })

	t.Log("A Node that the controller manager gave up on renews its Lease and comes back.")
	_, err = fleet.report(ctx, "node", false)
	must.Succeed(t, err)
	sandboxtest.Eventually(t, func() error { return errors.Join(nodeIsReady(), hasLease()) })

	t.Log("A node that is shut down ends no pod until it resumes.")
	must.Succeed(t, fleet.ShutDown(ctx, "node"))
	must.Succeed(t, pods.Delete(ctx, "early", metav1.DeleteOptions{}))
	must.Succeed(t, podIs("early", corev1.PodRunning))
	if nodeIsReady() == nil {
		t.Error("the Node is Ready after its shutdown")
	}
	must.Succeed(t, fleet.Resume(ctx, "node"))
	must.Succeed(t, nodeIsReady())
	sandboxtest.Eventually(t, func() error {
		if podIs("early", corev1.PodRunning) == nil {
			return errors.New("the deleted pod still runs")
		}
		return nil
	})
	must.Succeed(t, podIs("foreign", corev1.PodPending))

	t.Log("Delete spares a Node that took the name of one of the fleet's.")
	namesake := &corev1.Node{Name: "namesake"}
	must.Succeed(t, fleet.Register(ctx, namesake))
	must.Succeed(t, nodes.Delete(ctx, namesake.Name, metav1.DeleteOptions{}))
	_, err = nodes.Create(ctx, namesake, metav1.CreateOptions{})
	must.Succeed(t, errors.Join(err, fleet.Delete(ctx, namesake.Name)))
	_, err = nodes.Get(ctx, namesake.Name, metav1.GetOptions{})
	must.Succeed(t, err)

	fleet.Stop()
	must.Succeed(t, fleet.Delete(ctx, "node"))
	if nodeIsReady() == nil || hasLease() == nil {
		t.Error("the Node or its Lease outlives Delete")
	}
}
