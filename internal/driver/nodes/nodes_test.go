package nodes

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"multipass-autoscaler/internal/base/config"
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

func connect(t *testing.T, kubeadm config.Kubeadm) *Cluster {
	t.Helper()
	restConfig, err := RESTConfig(plane.Get(t).Kubeconfig, "")
	must.Succeed(t, err)
	cluster, err := Connect(t.Context(), restConfig, Options{Kubeadm: kubeadm})
	must.Succeed(t, err)
	t.Cleanup(cluster.Close)
	return cluster
}

func connectWithNode(t *testing.T, name string) *Cluster {
	t.Helper()
	cluster := connect(t, config.Kubeadm{})
	fleet, err := fakenode.Start(t.Context(), cluster.client, fakenode.Options{})
	must.Succeed(t, err)
	t.Cleanup(fleet.Stop)
	must.Succeed(t, fleet.Register(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}))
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
	cluster := connect(t, config.Kubeadm{})
	_, err := cluster.client.CoreV1().Nodes().Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "watched"}}, metav1.CreateOptions{})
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

func TestATokenWorksUntilItIsRevoked(t *testing.T) {
	cluster := connect(t, config.Kubeadm{})
	invitation, err := cluster.Invite(t.Context(), "vm-1")
	must.Succeed(t, err)
	again, err := cluster.Invite(t.Context(), "vm-1")
	must.Succeed(t, err)
	other, err := cluster.Invite(t.Context(), "vm-2")
	must.Succeed(t, err)
	if again.Token != invitation.Token || other.Token == invitation.Token {
		t.Error("a VM must keep its own token")
	}
	if "https://"+invitation.Endpoint != plane.Get(t).Config.Host || len(invitation.CACertHashes) == 0 {
		t.Errorf("got %+v", invitation)
	}
	if printed := fmt.Sprintf("%v %+v %#v", invitation, invitation, invitation); strings.Contains(printed, string(invitation.Token)) {
		t.Error("the token can be printed by accident")
	}

	asVM := rest.AnonymousClientConfig(plane.Get(t).Config)
	asVM.BearerToken = string(invitation.Token)
	useToken := func() error { _, err := kubernetes.NewForConfigOrDie(asVM).Discovery().ServerGroups(); return err }
	sandboxtest.Eventually(t, useToken)
	must.Succeed(t, cluster.Revoke(t.Context(), "vm-1"))
	must.Succeed(t, cluster.Revoke(t.Context(), "vm-1"))
	sandboxtest.Eventually(t, func() error {
		if useToken() == nil {
			return fmt.Errorf("the token of %s still works", "vm-1")
		}
		return nil
	})

	tokenFile := filepath.Join(t.TempDir(), "token")
	must.Succeed(t, os.WriteFile(tokenFile, []byte("\ufeff"+string(other.Token)+"\r\n"), 0o600))
	explicit := connect(t, config.Kubeadm{TokenFile: tokenFile, Endpoint: "api.test:443", CACertHash: "sha256:00"})
	got, err := explicit.Invite(t.Context(), "vm-3")
	must.Succeed(t, err)
	if diff := cmp.Diff(provider.Invitation{Endpoint: "api.test:443", CACertHashes: []string{"sha256:00"}, Token: other.Token}, got); diff != "" {
		t.Error(diff)
	}
	must.Succeed(t, os.WriteFile(tokenFile, []byte("hunter2"), 0o600))
	if _, err := explicit.Invite(t.Context(), "vm-3"); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyADisruptionBudgetHoldsADrain(t *testing.T) {
	cluster, ctx := connectWithNode(t, "drained"), t.Context()
	pods := cluster.client.CoreV1().Pods("default")
	for _, name := range []string{"cache", "db"} {
		sandboxtest.Eventually(t, func() error {
			_, err := pods.Create(ctx, &corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"app": name}},
				Spec: corev1.PodSpec{
					NodeName: "drained", Containers: []corev1.Container{{Name: "app", Image: "app"}},
					Volumes: []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}},
				},
			}, metav1.CreateOptions{})
			return err
		})
	}
	_, err := cluster.client.PolicyV1().PodDisruptionBudgets("default").Create(ctx, &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Name: "keep-db"},
		Spec: policyv1.PodDisruptionBudgetSpec{
			MinAvailable: new(intstr.FromInt32(1)), Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "db"}},
		},
	}, metav1.CreateOptions{})
	must.Succeed(t, err)
	sandboxtest.Eventually(t, func() error {
		if pod, err := pods.Get(ctx, "db", metav1.GetOptions{}); err != nil || pod.Status.Phase != corev1.PodRunning {
			return fmt.Errorf("the pod does not run: %w", err)
		}
		return nil
	})

	sandboxtest.Eventually(t, func() error {
		attempt, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		const want = "waiting for pod default/db (held by PodDisruptionBudget keep-db; `node delete --force` overrides it)"
		if err := cluster.Drain(attempt, "drained", false); fmt.Sprint(err) != want {
			return fmt.Errorf("got %w, want %s", err, want)
		}
		return nil
	})
	must.Succeed(t, cluster.Drain(ctx, "drained", true))
	if node, err := cluster.Node(ctx, "drained"); err != nil || !node.Spec.Unschedulable {
		t.Errorf("not cordoned: %v", err)
	}
	if pod, err := pods.Get(ctx, "db", metav1.GetOptions{}); err == nil && pod.DeletionTimestamp == nil {
		t.Error("the pod outlived a forced drain")
	}
}

func TestEventsReachTheCluster(t *testing.T) {
	cluster := connect(t, config.Kubeadm{})
	cluster.Record(provider.Event{Reason: "Failed", Message: "no room", Warning: true, Group: "small"})
	cluster.Record(provider.Event{Reason: "Ready", Message: "Ready in 2s", Group: "small", Name: "vm-1"})
	sandboxtest.Eventually(t, func() error {
		events, err := cluster.client.CoreV1().Events("").List(t.Context(), metav1.ListOptions{FieldSelector: "source=multipass-autoscaler"})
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
