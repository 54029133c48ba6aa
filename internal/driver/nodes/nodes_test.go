package nodes

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"multipass-autoscaler/internal/tools/fakenode"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/provider"
	"multipass-autoscaler/test/must"
)

var plane = sandboxtest.Shared{Controllers: true}

func TestMain(m *testing.M) {
	defer plane.Stop()
	m.Run()
}

func connect(t *testing.T) *Cluster {
	t.Helper()
	restConfig, err := RESTConfig(plane.Get(t).Kubeconfig, "")
	must.Succeed(t, err)
	cluster, err := Connect(t.Context(), restConfig)
	must.Succeed(t, err)
	t.Cleanup(cluster.Close)
	return cluster
}

func connectWithNodes(t *testing.T, names ...string) *Cluster {
	t.Helper()
	cluster := connect(t)
	fleet, err := fakenode.Start(t.Context(), cluster.Client, fakenode.Options{})
	must.Succeed(t, err)
	t.Cleanup(fleet.Stop)
	for _, name := range names {
		must.Succeed(t, fleet.Register(t.Context(), &corev1.Node{Name: name}))
	}
	return cluster
}

func TestRESTConfigNeverUsesTheAmbientOne(t *testing.T) {
	t.Setenv("KUBECONFIG", plane.Get(t).Kubeconfig)
	empty := filepath.Join(t.TempDir(), "empty")
	must.Succeed(t, os.WriteFile(empty, nil, 0o600))
	for _, args := range [][2]string{{"", ""}, {empty, ""}, {empty + "-missing", ""}, {plane.Get(t).Kubeconfig, "no-such-context"}} {
		if _, err := RESTConfig(args[0], args[1]); err == nil {
			t.Errorf("%q was accepted", args)
		}
	}
}

func TestWatchFollowsANode(t *testing.T) {
	cluster := connect(t)
	_, err := cluster.Client.CoreV1().Nodes().Create(t.Context(), &corev1.Node{Name: "watched"}, metav1.CreateOptions{})
	must.Succeed(t, err)
	var seen sync.Map
	must.Succeed(t, cluster.Watch(t.Context(), func(name string, node *corev1.Node) {
		state := "deleted"
		if node != nil {
			state = "tier=" + node.Labels["tier"]
		}
		seen.Store(name, state)
	}))
	is := func(want string) func() error {
		return func() error {
			if got, _ := seen.Load("watched"); got != want {
				return fmt.Errorf("got %v, want %s", got, want)
			}
			return nil
		}
	}
	must.Succeed(t, is("tier=")())
	label := func(node *corev1.Node) { metav1.SetMetaDataLabel(&node.ObjectMeta, "tier", "web") }
	must.Succeed(t, cluster.EditNode(t.Context(), "watched", label))
	sandboxtest.Eventually(t, is("tier=web"))
	for range 2 {
		must.Succeed(t, cluster.DeleteNode(t.Context(), "watched"))
		must.Succeed(t, cluster.EditNode(t.Context(), "watched", label))
		must.Succeed(t, cluster.Drain(t.Context(), "watched", false))
	}
	sandboxtest.Eventually(t, is("deleted"))
}

func TestEventsReachTheCluster(t *testing.T) {
	cluster := connect(t)
	cluster.Record(provider.Event{Reason: "Failed", Message: "no room", Warning: true, Group: "small"})
	cluster.Record(provider.Event{Reason: "Ready", Message: "Ready in 2s", Group: "small", Name: "vm-1"})
	sandboxtest.Eventually(t, func() error {
		events, err := cluster.Client.CoreV1().Events("").List(t.Context(), metav1.ListOptions{FieldSelector: "source=multipass-autoscaler"})
		if err != nil {
			return err
		}
		var got []string
		for _, event := range events.Items {
			got = append(got, strings.Join([]string{event.InvolvedObject.Kind, event.InvolvedObject.Name, event.Type, event.Message}, " "))
		}
		if diff := cmp.Diff([]string{"NodeGroup small Warning no room", "Node vm-1 Normal Ready in 2s"}, got); diff != "" {
			return fmt.Errorf("events: %s", diff)
		}
		return nil
	})
}
