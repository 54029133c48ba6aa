package masterkube

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/logging"
	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/masterkube/progress"
	"multipass-autoscaler/test/must"
)

var plane = sandboxtest.Shared{Controllers: true}

func TestMain(m *testing.M) {
	logging.Setup()
	claims, err := os.MkdirTemp("", "state-")
	if err != nil || os.Setenv("XDG_STATE_HOME", claims) != nil {
		panic(err)
	}
	defer os.RemoveAll(claims)
	defer plane.Stop()
	m.Run()
}

// newCluster describes a cluster whose multipass program does not exist.
func newCluster(t *testing.T, configText string) Cluster {
	t.Helper()
	cfg, err := config.Parse([]byte(configText), t.TempDir())
	must.Succeed(t, err)
	cfg.Budget.Memory, cfg.Budget.Disk = cmp.Or(cfg.Budget.Memory, 8*config.GiB), cmp.Or(cfg.Budget.Disk, config.TiB)
	cfg.Multipass.Command = filepath.Join(t.TempDir(), "multipass")
	return Cluster{Config: cfg, Dir: filepath.Join(t.TempDir(), "state"), Report: func(progress.Event) {}}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %v, want one with %q", err, part)
	}
}

func write(t *testing.T, path, content string) {
	t.Helper()
	must.Succeed(t, statedir.WriteFile(path, []byte(content)))
}

func filesIn(t *testing.T, dir string) []string {
	t.Helper()
	var files []string
	must.Succeed(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, path)
		}
		return err
	}))
	return files
}
