package endpoints

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"multipass-autoscaler/internal/tools/endpoints/calicotest"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/test/must"
)

func TestEndpointsFollowTheWorkers(t *testing.T) {
	c := newCluster(t)
	c.addNode("control", map[string]string{"node-role.kubernetes.io/control-plane": ""}, "10.0.0.1")
	c.addNode("a", nil, "10.0.0.2")
	c.run(noResync)
	c.await(map[string]content{"a-all": byDefault("a", "10.0.0.2")})

	c.addNode("b", nil)
	c.patchNode("a", `{"status":{"addresses":[{"type":"InternalIP","address":"fd00::9"},{"type":"InternalIP","address":"10.0.0.9"}]}}`)
	c.await(map[string]content{"a-all": byDefault("a", "10.0.0.9", "fd00::9"), "b-all": byDefault("b")})

	c.deleteNode("a")
	c.deleteNode("b")
	c.addNode("b", nil, "10.0.0.4")
	c.await(map[string]content{"b-all": byDefault("b", "10.0.0.4")})
}

func TestLokomotiveEndpointsFollowTheVPNLabel(t *testing.T) {
	c := newCluster(t)
	c.run("{preset: lokomotive, resync: 24h}")
	c.addNode("a", nil)
	c.awaitNames("a-bond0", "a-tunl0")
	c.patchNode("a", `{"metadata":{"labels":{"nodetype":"vpn"}}}`)
	c.awaitNames("a-bond0", "a-tunl0", "a-vti1", "a-vti2")
	c.patchNode("a", `{"metadata":{"labels":{"nodetype":null}}}`)
	c.addNode("b", map[string]string{"nodetype": "vpn"})
	c.awaitNames("a-bond0", "a-tunl0", "b-bond0", "b-tunl0", "b-vti1", "b-vti2")
	c.deleteNode("b")
	c.awaitNames("a-bond0", "a-tunl0")
}

func TestAnEndpointByAddressWaitsForOneAndKeepsTheLast(t *testing.T) {
	const rules = "{rules: [{name: lan, address: true}]}"
	c := newCluster(t)
	c.addNode("a", nil)
	c.runOnce(rules)
	must.Succeed(t, differ([]string{}, c.names()))
	for _, addresses := range []string{`[{"type":"InternalIP","address":"10.0.0.2"}]`, "null"} {
		c.patchNode("a", `{"status":{"addresses":`+addresses+`}}`)
		c.runOnce(rules)
		must.Succeed(t, differ([]string{"10.0.0.2"}, c.list()["a-lan"].Spec.ExpectedIPs))
	}
}

func TestDamageIsRepaired(t *testing.T) {
	c := newCluster(t)
	c.addNode("a", nil, "10.0.0.2")
	c.run(noResync)
	want := map[string]content{"a-all": byDefault("a", "10.0.0.2")}
	c.await(want)
	for _, edit := range []string{
		`{"spec":{"profiles":null},"metadata":{"annotations":{"note":"kept"}}}`,
		`{"spec":{"node":"b","interfaceName":"eth9"}}`,
		`{"spec":{"ports":[{"name":"web","protocol":"TCP","port":80}]}}`,
		`{"metadata":{"labels":null}}`,
		`{"metadata":{"labels":{"trusted":"true"}}}`,
	} {
		c.patchEndpoint("a-all", edit)
		c.await(want)
	}
	must.Succeed(t, differ("kept", c.list()["a-all"].Annotations["note"]))
	c.deleteAllEndpoints()
	c.await(want)
}

func TestWhatWentWhileItWasDownIsRemoved(t *testing.T) {
	c := newCluster(t)
	c.addNode("stays", nil)
	c.addNode("goes", map[string]string{"nodetype": "vpn"})
	c.runOnce("{preset: lokomotive}")
	must.Succeed(t, differ(6, len(c.names())))
	c.deleteNode("goes")
	c.runOnce("{rules: [{name: bond0, interface: bond0}]}")
	must.Succeed(t, differ([]string{"stays-bond0"}, c.names()))
}

func (c *cluster) api() calico {
	version, err := discoverCalico(c.Context(), c.client.CoreV1().RESTClient())
	must.Succeed(c, err)
	return calico{version, c.endpoints}
}

func (c *cluster) addEndpoint(meta metav1.ObjectMeta) {
	c.Helper()
	must.Succeed(c, c.api().write(c.Context(), Create, &hostEndpoint{ObjectMeta: meta, Spec: spec{Node: "gone", InterfaceName: "eth0"}}))
}

func TestOtherPeoplesEndpointsAreNeverTouched(t *testing.T) {
	c := newCluster(t)
	c.addNode("a", nil)
	c.addEndpoint(metav1.ObjectMeta{Name: "a-all"})
	c.addEndpoint(metav1.ObjectMeta{Name: "gone-all"})
	c.addEndpoint(metav1.ObjectMeta{Name: "gone-auto-hep", Labels: map[string]string{"projectcalico.org/created-by": "calico-kube-controllers"}})
	c.addEndpoint(metav1.ObjectMeta{Name: "copy-of-ours", Labels: byDefault("a").Labels, Annotations: map[string]string{ownerAnnotation: "a-all"}})
	before := c.list()

	controller := c.controller(noResync)
	must.Succeed(t, controller.RunOnce(t.Context()))
	must.Succeed(t, differ(before, c.list()))
	must.Succeed(t, differ(int64(0), c.writes.Load()))
	var warnings []string
	for message := range controller.said.Range {
		warnings = append(warnings, message.(string)[:22])
	}
	slices.Sort(warnings)
	must.Succeed(t, differ([]string{"Calico makes host endp", "Host endpoint a-all is"}, warnings))

	c.run(noResync)
	c.deleteAllEndpoints()
	c.await(map[string]content{"a-all": byDefault("a")})
}

func TestAnEndpointTakenOverSinceItWasReadIsNotWritten(t *testing.T) {
	c := newCluster(t)
	c.addNode("a", nil)
	c.runOnce(noResync)
	stale := c.list()["a-all"]
	c.patchEndpoint("a-all", `{"metadata":{"annotations":null}}`)
	for _, action := range []Action{Update, Delete} {
		if err := c.api().write(t.Context(), action, stale); !apierrors.IsConflict(err) {
			t.Errorf("%s gave %v, want a conflict", action, err)
		}
	}
}

func TestAnEndpointWrittenThroughCalicosAPIServerIsStillOurs(t *testing.T) {
	c := newCluster(t)
	c.addNode("a", nil)
	for _, name := range []string{"a-all", "gone-all"} {
		packed := fmt.Sprintf(`{"labels":{%q:"all"},"annotations":{%q:%q}}`, RuleLabel, ownerAnnotation, name)
		c.addEndpoint(metav1.ObjectMeta{Name: name, Annotations: map[string]string{packedAnnotation: packed}})
	}
	c.runOnce(noResync)
	c.await(map[string]content{"a-all": byDefault("a")})
}

func TestOfTwoNodesThatCallForOneNameTheFirstGetsIt(t *testing.T) {
	c := newCluster(t)
	c.addNode("a", nil)
	c.addNode("a-b", nil)
	const rules = "{rules: [{name: b-c}, {name: c}]}"
	c.runOnce(rules)
	must.Succeed(t, differ("a", c.list()["a-b-c"].Spec.Node))
	c.deleteNode("a")
	c.runOnce(rules)
	must.Succeed(t, differ("a-b", c.list()["a-b-c"].Spec.Node))
}

func TestAFailedListingIsNotReadAsNoNodes(t *testing.T) {
	c := newCluster(t)
	c.addNode("a", nil)
	c.runOnce(noResync)
	c.writes.Store(0)

	c.failRequests(http.MethodGet, "/nodes")
	controller := c.run("{resync: 1s}")
	c.awaitMore(controller, &controller.status.errors, 2)
	must.Succeed(t, differ(int64(0), c.writes.Load()))
	if controller.status.ready() == nil {
		t.Error("the controller is ready without a listing")
	}

	c.addNode("b", nil)
	c.fail.Store(nil)
	c.awaitNames("a-all", "b-all")
}

func TestAFailedWriteIsReportedAndTriedAgain(t *testing.T) {
	c := newCluster(t)
	c.addNode("a", nil)
	c.failRequests(http.MethodPost, "/hostendpoints")
	wantError(t, c.controller(noResync).RunOnce(t.Context()), "create host endpoint a-all")

	controller := c.run(noResync)
	c.awaitMore(controller, &controller.status.errors, 2)
	c.fail.Store(nil)
	c.awaitNames("a-all")
	sandboxtest.Eventually(t, controller.status.ready)
}

func TestRunOnceRepeatsAWriteThatLostAConflictOrFails(t *testing.T) {
	c := newCluster(t)
	c.addNode("a", nil)
	c.runOnce(noResync)
	c.patchEndpoint("a-all", `{"spec":{"profiles":null}}`)
	var updates atomic.Int64
	c.fail.Store(new(func(r *http.Request) bool {
		// Another writer gets in ahead of every update of the first run, and of one more.
		if r.Method == http.MethodPut && updates.Add(1) <= onceAttempts+1 {
			patch := fmt.Appendf(nil, `{"metadata":{"annotations":{"edit":"%d"}}}`, updates.Load())
			if _, err := c.endpoints.Patch(t.Context(), "a-all", types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
				t.Error(err)
			}
		}
		return false
	}))

	if err := c.controller(noResync).RunOnce(t.Context()); !apierrors.IsConflict(err) {
		t.Errorf("got %v, want a conflict", err)
	}
	c.runOnce(noResync)
	must.Succeed(t, differ(byDefault("a"), c.list()["a-all"].content()))
}

func TestNoListingMayBeStale(t *testing.T) {
	c := newCluster(t)
	c.fail.Store(new(func(r *http.Request) bool {
		query := r.URL.Query()
		// A server that streams no listings leaves the informers to list.
		return query.Has("sendInitialEvents") || query.Get("resourceVersion") == "0"
	}))
	c.runOnce(noResync)
}

func TestTwoLoopsWithDifferentRulesSlowDownAndSaySo(t *testing.T) {
	c := newCluster(t)
	c.addNode("a", nil)
	start := time.Now()
	first, second := c.run(noResync), c.run("{rules: [{name: other}], resync: 24h}")
	sandboxtest.Eventually(t, func() error {
		if !errors.Is(errors.Join(first.status.ready(), second.status.ready()), errContested) {
			return errors.New("neither loop has noticed the other")
		}
		return nil
	})
	c.mu.Lock()
	defer c.mu.Unlock()
	const loopsTimesEndpoints = 4
	if limit := loopsTimesEndpoints * (writeBurst + 1 + int(time.Since(start)/writeInterval)); len(c.changes) > limit {
		t.Errorf("%d changes, want at most %d", len(c.changes), limit)
	}
}

func TestMissingPermissionsAreNamed(t *testing.T) {
	c := newCluster(t)
	controller, err := New(c.as("nobody"), Options{Settings: settings(t, noResync)})
	must.Succeed(t, err)
	wantError(t, controller.RunOnce(t.Context()), "manifests --sidecar")
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got error %v, want one with %q", err, part)
	}
}

func TestHeartbeatsAndResyncsWriteNothing(t *testing.T) {
	c := newCluster(t)
	c.addNode("a", nil, "10.0.0.2")
	const rules = "{preset: lokomotive, rules: [{name: all}, {name: bare, profiles: []}], resync: 1s}"
	c.runOnce(rules)
	c.writes.Store(0)
	controller := c.run(rules)
	for beat := range 3 {
		c.patchNode("a", fmt.Sprintf(`{"status":{"nodeInfo":{"bootID":"%d"}}}`, beat))
		c.awaitMore(controller, &controller.status.rounds, 1)
	}
	must.Succeed(t, differ(int64(0), c.writes.Load()))
}

func TestADryRunReportsEveryKindOfChangeAndMakesNone(t *testing.T) {
	c := newCluster(t)
	c.addNode("edited", nil)
	c.addNode("gone", nil)
	c.runOnce(noResync)
	c.patchEndpoint("edited-all", `{"spec":{"profiles":null}}`)
	c.deleteNode("gone")
	c.addNode("new", nil, "10.0.0.3")
	c.writes.Store(0)
	c.changes = nil

	controller := c.controller(noResync)
	controller.options.DryRun = true
	must.Succeed(t, controller.RunOnce(t.Context()))
	slices.Sort(c.changes)
	must.Succeed(t, differ([]string{
		"would create host endpoint new-all (node new, interface *, address 10.0.0.3)",
		"would delete host endpoint gone-all (node gone, interface *)",
		"would update host endpoint edited-all (node edited, interface *)",
	}, c.changes))
	must.Succeed(t, differ(int64(0), c.writes.Load()))
}

func TestItWaitsForCalicoAndUsesTheAPIThatIsServed(t *testing.T) {
	c := newCluster(t)
	c.addNode("a", nil)
	calicotest.V1.Remove(t, c.admin)
	t.Cleanup(func() { calicotest.V3.Remove(t, c.admin) })
	wantError(t, c.controller(noResync).RunOnce(t.Context()), "install Calico")

	controller := c.run(noResync)
	for _, api := range []calicotest.API{calicotest.V1, calicotest.V3} {
		sandboxtest.Eventually(t, func() error {
			controller.status.mu.Lock()
			defer controller.status.mu.Unlock()
			return differ("The cluster has no Calico; host endpoints wait for it", controller.status.lastLogged)
		})
		must.Succeed(t, controller.status.ready())
		api.Install(t, c.admin)
		c.endpoints = api.Client(c.admin)
		c.awaitNames("a-all")
		api.Remove(t, c.admin)
	}
}

func TestTheSupportedAPIIsPreferredEvenWhileItIsDown(t *testing.T) {
	c := newCluster(t)
	c.addNode("a", nil)
	calicotest.V3.Install(t, c.admin)
	t.Cleanup(func() { calicotest.V3.Remove(t, c.admin) })

	c.failRequests(http.MethodGet, "/projectcalico.org/v3")
	wantError(t, c.controller(noResync).RunOnce(t.Context()), "look for projectcalico.org/v3")
	c.fail.Store(nil)
	c.runOnce(noResync)
	must.Succeed(t, differ([]string{}, c.names()))
	c.endpoints = calicotest.V3.Client(c.admin)
	must.Succeed(t, differ([]string{"a-all"}, c.names()))
}
