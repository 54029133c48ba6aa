// Package sandboxtest gives tests a real control plane, run from the programs of `make tools`.
package sandboxtest

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"multipass-autoscaler/internal/tools/sandbox/controlplane"
)

// patience is generous, because other packages' tests run at the same time.
const patience = 3 * time.Minute

// APIServer runs etcd and an API server until the test ends. Pods need no ServiceAccount there.
func APIServer(t testing.TB) *controlplane.ControlPlane {
	t.Helper()
	own := &Shared{}
	t.Cleanup(own.Stop)
	return own.Get(t)
}

// Cluster is APIServer with a scheduler and a controller manager. It has no nodes.
func Cluster(t testing.TB) *controlplane.ControlPlane {
	t.Helper()
	own := &Shared{Controllers: true}
	t.Cleanup(own.Stop)
	return own.Get(t)
}

// Shared is one control plane for all of a package's tests. TestMain defers Stop.
type Shared struct {
	Controllers bool

	once  sync.Once
	dir   string
	plane *controlplane.ControlPlane
	err   error
}

// Get starts the control plane at the first call.
func (s *Shared) Get(t testing.TB) *controlplane.ControlPlane {
	t.Helper()
	programs := map[string]string{}
	for _, name := range []string{"etcd", "kube-apiserver", "kube-scheduler", "kube-controller-manager"} {
		programs[name] = filepath.Join(Tools(t), name)
	}
	s.once.Do(func() {
		s.dir, s.err = os.MkdirTemp("", "control-plane-")
		if s.err != nil {
			return
		}
		options := controlplane.Options{Dir: filepath.Join(s.dir, "run"), Programs: programs, Controllers: s.Controllers}
		s.plane, s.err = controlplane.Start(context.Background(), options)
	})
	if s.err != nil {
		t.Fatal(s.err)
	}
	return s.plane
}

// Stop ends the control plane, if it runs, and removes its files.
func (s *Shared) Stop() {
	if s.plane != nil {
		s.plane.Stop()
	}
	_ = os.RemoveAll(s.dir)
}

// Root returns the top of the source tree.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatal("the test does not run inside the source tree")
	return ""
}

// Tools returns the directory that `make tools` fills.
func Tools(t testing.TB) string {
	t.Helper()
	dir := filepath.Join(Root(t), ".tools", "bin")
	if _, err := os.Stat(dir); err != nil {
		t.Fatalf("this test needs etcd and Kubernetes: run `make tools` first (%v)", err)
	}
	return dir
}

// Eventually repeats a check until it returns nil, and fails the test with its last error if it never does.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	var last error
	err := wait.PollUntilContextTimeout(context.Background(), 100*time.Millisecond, patience, true, func(context.Context) (bool, error) {
		last = check()
		return last == nil, nil
	})
	if err != nil {
		t.Fatalf("still after %s: %v", patience, last)
	}
}
