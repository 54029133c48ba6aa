package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.etcd.io/bbolt"
	bbolterrors "go.etcd.io/bbolt/errors"

	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/internal/service/server"
	"multipass-autoscaler/test/must"
)

// killedSandbox returns a state directory as kill -9 leaves it.
func killedSandbox(t *testing.T) string {
	t.Helper()
	dir, err := claim(t.TempDir())
	must.Succeed(t, err)
	must.Succeed(t, statedir.WriteFile(dir.path(storeFile), []byte("simulated VMs")))
	must.Succeed(t, os.Mkdir(dir.path(controlPlaneDir), 0o700))
	must.Succeed(t, dir.markStore(nil))
	must.Succeed(t, dir.lock.Close())
	return dir.root
}

func TestClaimDiscardsTheStoreOfAKilledSandbox(t *testing.T) {
	dir, err := claim(killedSandbox(t))
	must.Succeed(t, err)
	defer dir.release()
	if _, err := os.Stat(dir.path(storeFile)); err == nil {
		t.Error("the old store is still there")
	}
}

func TestClaimRefusesARealClustersFiles(t *testing.T) {
	for name, path := range map[string]string{
		"a store":                            filepath.Join(t.TempDir(), storeFile),
		"a kubeconfig":                       filepath.Join(t.TempDir(), kubeconfigFile),
		"a store where a sandbox's was once": filepath.Join(killedSandbox(t), storeFile),
	} {
		t.Run(name, func(t *testing.T) {
			must.Succeed(t, statedir.WriteFile(path, []byte("real")))

			_, err := claim(filepath.Dir(path))

			if err == nil || !strings.Contains(err.Error(), "belongs to a real cluster") {
				t.Errorf("got %v, want a refusal", err)
			}
			if content, err := os.ReadFile(path); string(content) != "real" {
				t.Errorf("the file now holds %q, %v", content, err)
			}
		})
	}
}

func TestClaimKeepsAUsersCloudConfig(t *testing.T) {
	path := server.CloudConfigPath(t.TempDir())
	must.Succeed(t, statedir.WriteFile(path, []byte("#cloud-config")))
	if _, err := claim(filepath.Dir(path)); err == nil {
		t.Error("the directory was claimed")
	}
	_, err := os.Stat(path)
	must.Succeed(t, err)
}

func TestClaimRefusesADirectoryInUse(t *testing.T) {
	first, err := claim(t.TempDir())
	must.Succeed(t, err)
	defer first.release()
	if _, err := claim(first.root); err == nil || !strings.Contains(err.Error(), "already runs") {
		t.Errorf("got %v, want a refusal", err)
	}
}

// An earlier release locked the directory by opening a bbolt database there.
func TestClaimRespectsAndThenTakesOverAnEarlierReleasesLock(t *testing.T) {
	root := t.TempDir()
	earlier, err := bbolt.Open(filepath.Join(root, lockFile), 0o600, nil)
	must.Succeed(t, err)
	if _, err := claim(root); err == nil || !strings.Contains(err.Error(), "already runs") {
		t.Errorf("got %v, want a refusal", err)
	}
	must.Succeed(t, earlier.Close())

	dir, err := claim(root)
	must.Succeed(t, err)
	defer dir.release()
	_, err = bbolt.Open(filepath.Join(root, lockFile), 0o600, &bbolt.Options{Timeout: time.Millisecond})
	if !errors.Is(err, bbolterrors.ErrTimeout) {
		t.Errorf("the earlier release gets %v, want it to find the directory locked", err)
	}
}
