//go:build linux

package operation

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"

	"multipass-autoscaler/internal/base/manifest"
	"multipass-autoscaler/internal/tools/guestshell/guestshelltest"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/provider"
	"multipass-autoscaler/test/must"
)

func TestNodesFollowEveryChange(t *testing.T) {
	h := newHarness(t, "a")
	h.Set("master", guestshelltest.ControlPlane, provider.Running)
	m, _ := h.start()

	const awkward = "# é 😀 '\"$(id)` \\ \r\n"
	h.apply("x", function("Python3", "function.py", awkward, "old.py", ""))
	h.awaitFiles("a", map[string]string{"x/function.py": awkward, "x/old.py": ""})
	h.awaitFiles("master", map[string]string{"x/function.py": awkward, "x/old.py": ""})
	h.apply("x", function("Python3", "function.py", "2"))
	h.awaitFiles("a", map[string]string{"x/function.py": "2"})
	h.apply("x", script("3"))
	h.awaitFiles("a", map[string]string{"x/script": "3"})
	h.awaitRest(m)

	must.Succeed(t, filepath.WalkDir(filepath.Join(h.dir, "a"), func(path string, entry fs.DirEntry, err error) error {
		if info, _ := entry.Info(); entry.Type() != fs.ModeSymlink && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
		return err
	}))
	h.remove("x")
	h.awaitFiles("a", map[string]string{})
	if got := h.scriptsOn("a"); got != 5 {
		t.Errorf("the start and four changes took %d scripts", got)
	}
}

func TestOnlyRunningNodesAreTouched(t *testing.T) {
	h := newHarness(t)
	m, _ := h.start()
	h.Set("running", "small", provider.Running)
	waiting := map[string]provider.Phase{"joining": provider.Joining, "stopped": provider.Stopped, "draining": provider.Draining}
	for name, phase := range waiting {
		h.Set(name, "small", phase)
	}
	h.apply("x", script("1"))
	h.awaitFiles("running", map[string]string{"x/script": "1"})
	h.awaitRest(m)
	if diff := cmp.Diff(map[string]int{"running": 1}, h.scripts); diff != "" {
		t.Error("scripts by VM:", diff)
	}

	h.Set("joining", "small", provider.Running)
	h.awaitFiles("joining", map[string]string{"x/script": "1"})
	if got := h.scriptsOn("running"); got != 1 {
		t.Errorf("a node that was in sync got %d scripts", got)
	}
}

func TestManyOperationsCostOneScript(t *testing.T) {
	h := newHarness(t)
	var documents []byte
	want := map[string]string{}
	for i := range 200 {
		name := fmt.Sprint("op-", i)
		documents = append(append(documents, "---\n"...), document(name, script(name))...)
		want[name+"/script"] = name
	}
	must.Succeed(t, manifest.Apply(t.Context(), h.cluster, documents))
	m, _ := h.start()
	h.Set("a", "small", provider.Running)
	h.awaitFiles("a", want)
	h.awaitRest(m)
	if got := h.scriptsOn("a"); got != 1 {
		t.Errorf("took %d scripts", got)
	}
}

func TestRestartSweepsAndRepairs(t *testing.T) {
	h := newHarness(t, "a")
	longest := strings.Repeat("n", 253)
	for _, name := range []string{"deleted", "edited", "loosened", "replaced", longest} {
		h.apply(name, script("true"))
	}
	_, stop := h.start()
	stop()

	root := filepath.Join(h.dir, "a")
	outside := filepath.Join(t.TempDir(), "script")
	untouched, err := os.Readlink(filepath.Join(root, longest))
	must.Succeed(t, errors.Join(err,
		os.WriteFile(filepath.Join(root, "edited", "script"), nil, 0),
		os.Chmod(filepath.Join(root, "loosened", "script"), 0o777),
		os.Remove(filepath.Join(root, "replaced")), os.MkdirAll(filepath.Join(root, "replaced", "junk"), 0o700),
		os.WriteFile(outside, nil, 0o600), os.Symlink(filepath.Dir(outside), filepath.Join(root, "stranger")),
	))
	h.remove("deleted")
	h.start()

	h.awaitFiles("a", map[string]string{"edited/script": "true", "loosened/script": "true", "replaced/script": "true", longest + "/script": "true"})
	if info, err := os.Stat(filepath.Join(root, "loosened", "script")); err != nil || info.Mode() != 0o700 {
		t.Errorf("the mode was not repaired: %v, %v", info, err)
	}
	if version, _ := os.Readlink(filepath.Join(root, longest)); version != untouched {
		t.Error("an intact Operation was written again")
	}
	if _, err := os.Stat(outside); err != nil {
		t.Errorf("the sweep followed a link: %v", err)
	}
}

func TestFailingNodeIsReportedAndRetried(t *testing.T) {
	h := newHarness(t, "a", "b")
	m, _ := h.start()
	h.breakNode("b")
	h.apply("x", script("1"))
	awaitReport := func(inSync []string, failure string) {
		sandboxtest.Eventually(t, func() error {
			report, err := m.List(t.Context())
			must.Succeed(t, err)
			if x := report.Operations[0]; !slices.Equal(x.InSync, inSync) || len(x.Pending) != 2-len(inSync) || report.SyncFailures["b"] != failure {
				return fmt.Errorf("got %+v", report)
			}
			return nil
		})
	}
	awaitReport([]string{"a"}, "no route to the guest")
	h.breakNode("")
	awaitReport([]string{"a", "b"}, "")
}

func TestMetric(t *testing.T) {
	h := newHarness(t)
	h.apply("x", script("1"))
	m, _ := h.start()
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(prometheus.CollectorFunc(m.Collect))
	families, err := registry.Gather()
	must.Succeed(t, err)
	metric := families[0].Metric[0]
	got := fmt.Sprintf("%s{%s=%q} %v", families[0].GetName(), metric.Label[0].GetName(), metric.Label[0].GetValue(), metric.Gauge.GetValue())
	if got != `operation_info{name="x"} 1` {
		t.Errorf("got %s", got)
	}
}
