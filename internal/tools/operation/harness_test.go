//go:build linux

package operation

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"multipass-autoscaler/internal/base/logging"
	"multipass-autoscaler/internal/base/manifest"
	"multipass-autoscaler/internal/driver/guest"
	"multipass-autoscaler/internal/tools/guestshell"
	"multipass-autoscaler/internal/tools/guestshell/guestshelltest"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/proto/inspectpb"
	"multipass-autoscaler/provider"
	"multipass-autoscaler/test/must"
)

var plane sandboxtest.Shared

func TestMain(m *testing.M) {
	logging.Setup()
	defer plane.Stop()
	m.Run()
}

// harness is a real API server, and nodes that are directories.
type harness struct {
	*testing.T
	guestshelltest.VMs
	cluster *rest.Config
	client  dynamic.Interface
	dir     string

	mu      sync.Mutex
	scripts map[string]int
	broken  string
}

// newHarness starts with our definition, and no Operations.
func newHarness(t *testing.T, nodes ...string) *harness {
	h := &harness{T: t, cluster: rest.CopyConfig(plane.Get(t).Config), dir: t.TempDir(), scripts: map[string]int{}}
	h.cluster.QPS = -1
	h.client = dynamic.NewForConfigOrDie(h.cluster)
	must.Succeed(t, Install(t.Context(), h.cluster))
	sandboxtest.Eventually(t, func() error {
		return catalog{h.client}.operations().DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{})
	})
	for _, node := range nodes {
		h.Set(node, "small", provider.Running)
	}
	return h
}

func (h *harness) runScript(ctx context.Context, vm string, script guest.Script) ([]byte, error) {
	h.mu.Lock()
	h.scripts[vm]++
	broken := h.broken == vm
	h.mu.Unlock()
	if broken {
		return nil, errors.New("no route to the guest")
	}
	if slices.Equal(script.Args, []string{guestRoot}) {
		script.Args = []string{filepath.Join(h.dir, vm)}
	}
	// A script that outlived its test would write into a directory that is being removed.
	return guestshelltest.RunHere(context.WithoutCancel(ctx), vm, script)
}

func (h *harness) breakNode(vm string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.broken = vm
}

func (h *harness) scriptsOn(vm string) int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.scripts[vm]
}

// start returns a Manager that has heard from the cluster.
func (h *harness) start() (_ *Manager, stop func()) {
	m := NewManager(guestshell.Guests{VMs: &h.VMs, Runner: guestshelltest.Runner(h.runScript)}, h.client)
	ctx, cancel := context.WithCancel(h.Context())
	var syncing sync.WaitGroup
	syncing.Go(func() { m.Sync(ctx) })
	stop = func() {
		cancel()
		syncing.Wait()
	}
	h.Cleanup(stop)
	h.awaitRest(m)
	return m, stop
}

// awaitRest waits until every running node is in sync.
func (h *harness) awaitRest(m *Manager) {
	sandboxtest.Eventually(h, func() error {
		m.mu.Lock()
		defer m.mu.Unlock()
		for vm, c := range m.copies {
			if m.guests.Node(vm).Running() && !c.matches(m.known.supported()) {
				return fmt.Errorf("%s is not at rest: %w", vm, c.failure)
			}
		}
		if m.known == nil {
			return errors.New("no listing yet")
		}
		return nil
	})
}

// runRequest is a request for the default nodes.
func runRequest(name string, parameters values) *inspectpb.RunOperationRequest {
	return &inspectpb.RunOperationRequest{Name: name, Parameters: parameters}
}

func document(name, processor string) []byte {
	return fmt.Appendf(nil, "apiVersion: diagnosis.kubediag.org/v1\nkind: Operation\nmetadata: {name: %s}\nspec:\n  processor: %s\n", name, processor)
}

func script(text string) string { return fmt.Sprintf("{scriptRunner: {script: %q}}", text) }

func function(runtime string, namesAndContents ...string) string {
	var source strings.Builder
	for pair := range slices.Chunk(namesAndContents, 2) {
		fmt.Fprintf(&source, "%q: %q, ", pair[0], pair[1])
	}
	return fmt.Sprintf("{function: {runtime: %s, codeSource: {%s}}}", runtime, &source)
}

func (h *harness) apply(name, processor string) {
	h.Helper()
	must.Succeed(h, manifest.Apply(h.Context(), h.cluster, document(name, processor)))
}

func (h *harness) remove(name string) {
	h.Helper()
	must.Succeed(h, catalog{h.client}.operations().Delete(h.Context(), name, metav1.DeleteOptions{}))
}

func (h *harness) removeDefinition() {
	h.Helper()
	must.Succeed(h, definitions(h.client).Delete(context.Background(), crdName, metav1.DeleteOptions{}))
	sandboxtest.Eventually(h, func() error {
		_, listing := catalog{h.client}.list(context.Background())
		if _, err := definitions(h.client).Get(context.Background(), crdName, metav1.GetOptions{}); err == nil || !errors.Is(listing, errUndefined) {
			return errors.New("the definition is still there")
		}
		return nil
	})
}

// awaitFiles waits until a node holds these files, and no version that is out of use.
func (h *harness) awaitFiles(vm string, want map[string]string) {
	h.Helper()
	root := filepath.Join(h.dir, vm)
	sandboxtest.Eventually(h, func() error {
		got := map[string]string{}
		paths, _ := filepath.Glob(filepath.Join(root, "[^.]*", "*"))
		for _, path := range paths {
			content, _ := os.ReadFile(path)
			got[path[len(root)+1:]] = string(content)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			return errors.New(diff)
		}
		names, _ := filepath.Glob(filepath.Join(root, "[^.]*"))
		if kept, _ := os.ReadDir(filepath.Join(root, ".versions")); len(kept) != len(names) {
			return fmt.Errorf("%d versions for %v", len(kept), names)
		}
		return nil
	})
}
