package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/golang/glog"

	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/internal/driver/registry"
	"multipass-autoscaler/internal/service/server"
	"multipass-autoscaler/internal/tools/sandbox/controlplane"
	"multipass-autoscaler/provider"
)

const (
	controlPlaneDir = statedir.SandboxControlPlane
	lockFile        = "sandbox.lock"
	storeFile       = "store.db"
	kubeconfigFile  = "kubeconfig"
)

// directory is a state directory that a sandbox has to itself.
//
// A sandbox discards the store and the kubeconfig, which would cost a real cluster its VMs. So it
// gives its own a second hard link in the control plane's directory, and takes any without one
// for a real cluster's. A plain marker would not do: it could outlive the files that it marks.
type directory struct {
	root string
	lock *flock.Flock
}

// claim locks a state directory and removes what an earlier sandbox left.
func claim(root string) (*directory, error) {
	d := &directory{root: root, lock: flock.New(filepath.Join(root, lockFile))}
	if err := cmp.Or(d.refuseRealCluster(), server.CheckCloudConfig(root)); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(root, 0o700); err != nil {
		return nil, err
	}
	locked, err := d.lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, fmt.Errorf("a sandbox already runs in %s: stop it, or pass another --state-dir", root)
	}
	if err := d.discard(); err != nil {
		return nil, errors.Join(err, d.lock.Close())
	}
	return d, nil
}

func (d *directory) path(names ...string) string {
	return filepath.Join(d.root, filepath.Join(names...))
}

func (d *directory) refuseRealCluster() error {
	for _, name := range []string{storeFile, kubeconfigFile} {
		if _, err := os.Lstat(d.path(name)); err == nil && !d.ours(name) {
			return fmt.Errorf("%s belongs to a real cluster (no sandbox made its %s), and a sandbox starts empty: pass another --state-dir", d.root, name)
		}
	}
	return nil
}

func (d *directory) ours(name string) bool {
	file, _ := os.Lstat(d.path(name))
	link, _ := os.Lstat(d.path(controlPlaneDir, name))
	return os.SameFile(file, link)
}

func (d *directory) publishKubeconfig(plane *controlplane.ControlPlane) error {
	return os.Link(plane.Kubeconfig, d.path(kubeconfigFile))
}

// markStore takes the outcome of opening the server, which may make the store and then fail.
func (d *directory) markStore(opening error) error {
	if !provider.HasStore(d.root) || errors.Is(opening, provider.ErrLocked) {
		return nil
	}
	return os.Link(d.path(storeFile), d.path(controlPlaneDir, storeFile))
}

func (d *directory) discard() error {
	errs := []error{os.RemoveAll(server.CloudConfigPath(d.root))}
	if d.ours(storeFile) {
		errs = append(errs, statedir.RemoveMatches(d.root, registry.Files()...))
	}
	for _, name := range []string{storeFile, kubeconfigFile} {
		if d.ours(name) {
			errs = append(errs, os.Remove(d.path(name)), os.Remove(d.path(controlPlaneDir, name)))
		}
	}
	return errors.Join(errs...)
}

func (d *directory) release() {
	if err := errors.Join(d.discard(), d.lock.Close()); err != nil {
		glog.Warningf("Could not tidy %s: %v", d.root, err)
	}
}
