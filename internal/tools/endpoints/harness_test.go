package endpoints

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/logging"
	"multipass-autoscaler/internal/tools/endpoints/calicotest"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/test/must"
)

// user is who every controller in these tests runs as. It has the sidecar's rules and nothing else.
const user = "endpoints"

var plane sandboxtest.Shared

func TestMain(m *testing.M) {
	logging.Setup()
	defer plane.Stop()
	m.Run()
}

// cluster is the shared API server with the v1 CRD, and with no nodes or endpoints at the start of a test.
type cluster struct {
	testing.TB
	admin     *rest.Config
	client    kubernetes.Interface
	endpoints dynamic.ResourceInterface

	// requests and writes count what the controllers send.
	requests, writes atomic.Int64
	// fail picks the controllers' requests that are answered with 503.
	fail atomic.Pointer[func(*http.Request) bool]

	mu      sync.Mutex
	changes []string
}

func newCluster(t testing.TB) *cluster {
	t.Helper()
	shared := plane.Get(t)
	c := &cluster{TB: t, admin: shared.Config, client: shared.Client, endpoints: calicotest.V1.Client(shared.Config)}
	calicotest.V1.Install(t, c.admin)
	must.Succeed(t, c.client.CoreV1().Nodes().DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	c.deleteAllEndpoints()
	if _, err := c.client.RbacV1().ClusterRoles().Get(t.Context(), user, metav1.GetOptions{}); err != nil {
		c.grantSidecarRules()
	}
	return c
}

func (c *cluster) grantSidecarRules() {
	_, rules := Sidecar(config.Default().Endpoints)
	name := metav1.ObjectMeta{Name: user}
	_, err := c.client.RbacV1().ClusterRoles().Create(c.Context(), &rbacv1.ClusterRole{ObjectMeta: name, Rules: rules}, metav1.CreateOptions{})
	must.Succeed(c, err)
	_, err = c.client.RbacV1().ClusterRoleBindings().Create(c.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: name,
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: user},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: user}},
	}, metav1.CreateOptions{})
	must.Succeed(c, err)
	sandboxtest.Eventually(c, func() error {
		_, err := kubernetes.NewForConfigOrDie(c.as(user)).CoreV1().Nodes().List(c.Context(), metav1.ListOptions{})
		return err
	})
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func (c *cluster) as(name string) *rest.Config {
	restricted := rest.CopyConfig(c.admin)
	restricted.Impersonate.UserName = name
	restricted.Wrap(transport.WrapperFunc(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			c.requests.Add(1)
			if r.Method != http.MethodGet {
				c.writes.Add(1)
			}
			if fail := c.fail.Load(); fail != nil && (*fail)(r) {
				answer := httptest.NewRecorder()
				answer.WriteHeader(http.StatusServiceUnavailable)
				return answer.Result(), nil
			}
			return next.RoundTrip(r)
		})
	}))
	return restricted
}

// failRequests makes the requests with this method, whose path has this end, fail until c.fail is cleared.
func (c *cluster) failRequests(method, suffix string) {
	c.fail.Store(new(func(r *http.Request) bool { return r.Method == method && strings.HasSuffix(r.URL.Path, suffix) }))
}

// settings reads the value of the endpoints key.
func settings(t testing.TB, yaml string) config.Endpoints {
	t.Helper()
	cfg, err := config.Parse([]byte("endpoints: "+yaml), ".")
	if err != nil {
		t.Fatal(err)
	}
	return cfg.Endpoints
}

// noResync shows that a test passes by the watches alone.
const noResync = "{resync: 24h}"

func (c *cluster) controller(yaml string) *Controller {
	c.Helper()
	controller, err := New(c.as(user), Options{Settings: settings(c, yaml), Report: func(change Change) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.changes = append(c.changes, change.String())
	}})
	must.Succeed(c, err)
	return controller
}

// background runs a loop until the test ends.
func background(t testing.TB, loop func(context.Context)) {
	var running sync.WaitGroup
	running.Go(func() { loop(t.Context()) })
	t.Cleanup(running.Wait)
}

func (c *cluster) run(yaml string) *Controller {
	c.Helper()
	controller := c.controller(yaml)
	background(c, controller.Run)
	return controller
}

func (c *cluster) runOnce(yaml string) {
	c.Helper()
	must.Succeed(c, c.controller(yaml).RunOnce(c.Context()))
}

func (c *cluster) addNode(name string, labels map[string]string, addresses ...string) {
	c.Helper()
	_, err := c.client.CoreV1().Nodes().Create(c.Context(), newNode(name, labels, addresses...), metav1.CreateOptions{})
	must.Succeed(c, err)
}

func newNode(name string, labels map[string]string, addresses ...string) *corev1.Node {
	node := &corev1.Node{Name: name, Labels: labels}
	node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeHostName, Address: name}}
	for _, address := range addresses {
		node.Status.Addresses = append(node.Status.Addresses, corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: address})
	}
	return node
}

// patchNode goes through the status resource, which takes labels too.
func (c *cluster) patchNode(name, patch string) {
	c.Helper()
	_, err := c.client.CoreV1().Nodes().Patch(c.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, "status")
	must.Succeed(c, err)
}

func (c *cluster) deleteNode(name string) {
	c.Helper()
	must.Succeed(c, c.client.CoreV1().Nodes().Delete(c.Context(), name, metav1.DeleteOptions{}))
}

func (c *cluster) patchEndpoint(name, patch string) {
	c.Helper()
	_, err := c.endpoints.Patch(c.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	must.Succeed(c, err)
}

func (c *cluster) deleteAllEndpoints() {
	c.Helper()
	must.Succeed(c, c.endpoints.DeleteCollection(c.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
}

func (c *cluster) list() map[string]*hostEndpoint {
	c.Helper()
	list, err := c.endpoints.List(c.Context(), metav1.ListOptions{})
	must.Succeed(c, err)
	byName := map[string]*hostEndpoint{}
	for _, item := range list.Items {
		byName[item.GetName()], err = decodeEndpoint(&item)
		must.Succeed(c, err)
	}
	return byName
}

// await waits until the cluster has exactly these endpoints.
func (c *cluster) await(want map[string]content) {
	c.Helper()
	sandboxtest.Eventually(c, func() error {
		got := map[string]content{}
		for name, endpoint := range c.list() {
			got[name] = endpoint.content()
		}
		return differ(want, got)
	})
}

func (c *cluster) awaitNames(want ...string) {
	c.Helper()
	sandboxtest.Eventually(c, func() error { return differ(want, c.names()) })
}

func (c *cluster) names() []string {
	var names []string
	for name := range c.list() {
		names = append(names, name)
	}
	slices.Sort(names)
	return names
}

func differ(want, got any) error {
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		return fmt.Errorf("(-want +got):\n%s", diff)
	}
	return nil
}

// awaitMore waits until a counter of the controller's status has risen by n.
func (c *cluster) awaitMore(controller *Controller, counter *int, n int) {
	c.Helper()
	read := func() int {
		controller.status.mu.Lock()
		defer controller.status.mu.Unlock()
		return *counter
	}
	want := read() + n
	sandboxtest.Eventually(c, func() error {
		if got := read(); got < want {
			return fmt.Errorf("the count is %d, want %d", got, want)
		}
		return nil
	})
}

// byDefault is the endpoint that a worker gets when there are no rules.
func byDefault(node string, addresses ...string) content {
	return content{
		Labels: map[string]string{"multipass-autoscaler.io/endpoint": "all"},
		Spec:   spec{Node: node, InterfaceName: "*", ExpectedIPs: addresses, Profiles: []string{"projectcalico-default-allow"}},
	}
}
