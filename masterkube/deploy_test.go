package masterkube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/pki"
	"multipass-autoscaler/internal/driver/kubeadm"
	"multipass-autoscaler/internal/service/autoscaler"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/test/must"
)

// fakeServer renews its certificate, and hears from the autoscaler, when a test says so.
type fakeServer struct {
	called chan struct{}

	mu      sync.Mutex
	cert    string
	renewed chan struct{}
}

func (f *fakeServer) AutoscalerCredentials() (pki.Credentials, <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return pki.Credentials{CA: []byte("ca"), Cert: []byte(f.cert), Key: []byte("key")}, f.renewed
}

func (f *fakeServer) renew() {
	f.mu.Lock()
	defer f.mu.Unlock()
	close(f.renewed)
	f.cert, f.renewed = "second", make(chan struct{})
}

func (f *fakeServer) WaitForRefresh(ctx context.Context, _ time.Time) error {
	select {
	case <-f.called:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func newAutoscaler(t *testing.T, configText string) (*deployedAutoscaler, *fakeServer) {
	s := newSetup(t, configText)
	server := &fakeServer{called: make(chan struct{}), cert: "first", renewed: make(chan struct{})}
	return &deployedAutoscaler{
		config: s.Config, site: site{"1.34.3", "10.1.1.1:8086", kubeadm.EndpointName(s.Config)}, server: server, client: s.client, objects: s.objects,
	}, server
}

func (a *deployedAutoscaler) deployment(t *testing.T) *appsv1.Deployment {
	t.Helper()
	deployment, err := a.client.AppsV1().Deployments("kube-system").Get(t.Context(), autoscalerName, metav1.GetOptions{})
	must.Succeed(t, err)
	return deployment
}

func TestTheAPIServerAcceptsTheAddOns(t *testing.T) {
	s := newSetup(t, "")
	objects, err := s.addOns(kubeadm.Ranges{Pods: "10.245.0.0/16"})
	must.Succeed(t, err)
	// With nothing behind it, the last one would spoil discovery for the other tests.
	if last := objects[len(objects)-1]; last.GetKind() != "APIService" {
		t.Fatalf("the last object is a %s", last.GetKind())
	}
	must.Succeed(t, s.objects.Apply(t.Context(), objects[:len(objects)-1]...))

	flannel, err := s.client.CoreV1().ConfigMaps("kube-system").Get(t.Context(), "flannel", metav1.GetOptions{})
	must.Succeed(t, err)
	if got, want := flannel.Data["net-conf.json"], `{"Network": "10.245.0.0/16", "Backend": {"Type": "vxlan"}}`+"\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheUsersFlagsStayText(t *testing.T) {
	a, _ := newAutoscaler(t, `{autoscaler: {image: "example.test/mine:1", flags: {user-agent: "a: 'b' \"c\" {{.d}} #e"}}, endpoints: {sidecar: true}}`)
	must.Succeed(t, a.apply(t.Context()))
	containers := a.deployment(t).Spec.Template.Spec.Containers
	if len(containers) != 2 || containers[0].Image != "example.test/mine:1" || !slices.Contains(containers[0].Args, `--user-agent=a: 'b' "c" {{.d}} #e`) {
		t.Errorf("the containers are %+v", containers)
	}
}

func TestOnlyANewCertificateOrAddressReplacesThePod(t *testing.T) {
	a, server := newAutoscaler(t, "")
	must.Succeed(t, a.apply(t.Context()))
	first := a.deployment(t).Generation
	must.Succeed(t, a.apply(t.Context()))
	if got := a.deployment(t).Generation; got != first {
		t.Errorf("applying the same again went from generation %d to %d", first, got)
	}

	a.site.provider = "10.2.2.1:8086"
	must.Succeed(t, a.apply(t.Context()))
	if got := a.deployment(t).Generation; got != first+1 {
		t.Errorf("a new address went from generation %d to %d", first, got)
	}

	go a.followRenewals(t.Context())
	server.renew()
	sandboxtest.Eventually(t, func() error {
		if got := a.deployment(t).Generation; got != first+2 {
			return fmt.Errorf("the generation is %d", got)
		}
		return nil
	})
	secret, err := a.client.CoreV1().Secrets("kube-system").Get(t.Context(), "cluster-autoscaler-provider", metav1.GetOptions{})
	must.Succeed(t, err)
	if got := string(secret.Data["tls.crt"]); got != "second" {
		t.Errorf("the certificate is the %s", got)
	}
}

func TestStartSucceedsOnlyOnACall(t *testing.T) {
	a, server := newAutoscaler(t, "autoscaler: {flags: {no-such-flag: x}}")
	quiet := newCluster(t, "").Report
	working, _ := newAutoscaler(t, "")
	must.Succeed(t, working.apply(t.Context()))
	before := a.deployment(t).Spec.Template
	failed := make(chan error, 1)
	go func() { failed <- a.startOrRestore(t.Context(), time.Second, quiet) }()

	crashing := corev1.ContainerStatus{Name: autoscalerName, RestartCount: maxRestarts}
	crashing.State.Waiting = &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}
	crashing.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{ExitCode: 2, Message: "usage\nunknown flag: --no-such-flag\n"}
	sandboxtest.Eventually(t, func() error {
		pods, err := a.pods(t.Context())
		for _, pod := range pods {
			pod.Status.ContainerStatuses = []corev1.ContainerStatus{crashing}
			_, err = a.client.CoreV1().Pods(pod.Namespace).UpdateStatus(t.Context(), &pod, metav1.UpdateOptions{})
		}
		if len(failed) == 0 {
			return errors.Join(errors.New("start is still waiting"), err)
		}
		return nil
	})
	wantError(t, <-failed, "the autoscaler exits with status 2: unknown flag: --no-such-flag; check autoscaler.flags")
	if diff := cmp.Diff(before, a.deployment(t).Spec.Template); diff != "" {
		t.Errorf("the earlier pod is not back:\n%s", diff)
	}

	close(server.called)
	must.Succeed(t, a.start(t.Context(), time.Second, quiet))
}

func TestTheAutoscalersReleaseFollowsTheCluster(t *testing.T) {
	for cluster, want := range map[string]string{"1.31": "v1.31.5", "v1.34.3": "v1.34.6", "1.36.0-rc.1": "v1.36.1", "1.38.3": "v1.37.0"} {
		if got, err := autoscaler.Image(config.Autoscaler{}, cluster); got != "registry.k8s.io/autoscaling/cluster-autoscaler:"+want {
			t.Errorf("%s: got %s, %v; want %s", cluster, got, err, want)
		}
	}
}

func TestManifestsHoldTheDefinitionOnlyWhereItIsSafe(t *testing.T) {
	const advertised = "advertiseAddress: 192.0.2.1\n"
	known := fmt.Sprintf("kubeconfig: %q", plane.Get(t).Kubeconfig)
	for name, test := range map[string]struct {
		config string
		force  bool
		last   string
	}{
		"a cluster without one": {config: known, last: "CustomResourceDefinition"},
		"an unknown cluster":    {last: "Deployment"},
		"forced":                {force: true, last: "CustomResourceDefinition"},
	} {
		objects, err := newCluster(t, advertised+test.config).Manifests(t.Context(), test.force)
		must.Succeed(t, err)
		if got := objects[len(objects)-1].GetKind(); got != test.last {
			t.Errorf("%s: the last object is a %s", name, got)
		}
	}
	_, err := newCluster(t, "").Manifests(t.Context(), false)
	wantError(t, err, "set advertiseAddress")
}
