package install_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"multipass-autoscaler/internal/tools/sandbox/programs/programstest"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/testbed"
)

var commandsInPage = regexp.MustCompile("(?s)```sh\n(.*?)```")

// followTheTutorial runs the page's commands as they are written. It has no program but the package's, and gets the
// others from a registry on loopback.
func followTheTutorial(t *testing.T, root string) {
	docs := filepath.Join(root, "usr/share/doc/multipass-autoscaler")
	page, err := os.ReadFile(filepath.Join(docs, "docs/rehearsing.md"))
	must.Succeed(t, err)
	served, autoscaler := map[string]string{}, os.Getenv("CLUSTER_AUTOSCALER")
	for _, name := range []string{"etcd", "kube-apiserver", "kube-scheduler", "kube-controller-manager"} {
		served[name] = filepath.Join(sandboxtest.Tools(t), name)
	}
	if autoscaler != "" {
		served["cluster-autoscaler"] = autoscaler
	}
	home, mirror := t.TempDir(), programstest.Mirror(t, served)
	env := []string{"HOME=" + home, "PATH=" + filepath.Join(root, "usr/bin") + ":/usr/bin:/bin"}
	shell := func(t *testing.T, commands string) string {
		cmd := exec.CommandContext(t.Context(), "sh", "-ec", strings.ReplaceAll(commands, "/usr/share/doc/multipass-autoscaler", docs))
		cmd.Dir, cmd.Env = home, env
		stdout, err := testbed.Output(cmd)
		must.Succeed(t, err)
		t.Log(stdout)
		return stdout
	}
	blocks := commandsInPage.FindAllStringSubmatch(string(page), -1)
	shell(t, blocks[0][1]+"echo 'mirrors: {registries: {registry.k8s.io: "+mirror+"}}' >>prod/multipass-autoscaler.yaml")

	t.Run("the import runs as it is", func(t *testing.T) {
		if stdout := shell(t, "CLUSTER_AUTOSCALER=none multipass-autoscaler scenario run prod --sandbox --speed 600"); !strings.Contains(stdout, "Peak nodes: 12. Evictions: 0. Pods that waited: 0.") {
			t.Error("want the dump's 12 nodes, with room for every pod")
		}
	})
	t.Run("the rest of the page", func(t *testing.T) {
		if autoscaler == "" {
			t.Skip("$CLUSTER_AUTOSCALER names no cluster-autoscaler for the registry to serve")
		}
		if stdout := shell(t, blocks[1][1]); !regexp.MustCompile(`threshold=0.7 gives \d+% less cost.* more evictions`).MatchString(stdout) {
			t.Error("want a saving, and evictions as its price")
		}
		for _, block := range blocks[2:] {
			shell(t, block[1])
		}
		shell(t, "grep -q 'class=\"scale-down\"' threshold.html && grep -q 'class=\"fault\" style' rush.html")
	})
}
