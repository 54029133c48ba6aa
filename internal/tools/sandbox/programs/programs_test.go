//go:build linux

package programs_test

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/tools/sandbox/programs"
	"multipass-autoscaler/internal/tools/sandbox/programs/programstest"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/test/must"
)

func TestControlPlanePrefersWhatIsInstalled(t *testing.T) {
	current, old := install(t, "etcd Version: 3.5.13", "etcd"), install(t, "etcd Version: 3.5.12", "etcd")
	whole, named := install(t, "whole", kubernetes...), install(t, "named", kubernetes...)
	some, others := install(t, "some", kubernetes[0]), install(t, "others", kubernetes[1:]...)
	for name, test := range map[string]struct {
		path                     []string
		variable                 string
		wantEtcd, wantKubernetes string
	}{
		"nothing":                {wantEtcd: "official etcd", wantKubernetes: "official NAME"},
		"everything":             {path: []string{current, whole}, wantEtcd: "3.5.13", wantKubernetes: "whole"},
		"the variable over PATH": {path: []string{current, whole}, variable: named, wantEtcd: "3.5.13", wantKubernetes: "named"},
		"an old etcd":            {path: []string{old, whole}, wantEtcd: "official etcd", wantKubernetes: "whole"},
		"scattered programs":     {path: []string{current, some, others}, wantEtcd: "3.5.13", wantKubernetes: "official NAME"},
		"a stray program first":  {path: []string{current, some, whole}, wantEtcd: "3.5.13", wantKubernetes: "whole"},
	} {
		t.Run(name, func(t *testing.T) {
			bareHost(t)
			t.Setenv("PATH", strings.Join(test.path, ":"))
			t.Setenv(programs.KubernetesVariable, test.variable)
			paths, err := finderOf(t, standIns(t)).ControlPlane(t.Context())
			must.Succeed(t, err)
			wantProgram(t, paths["etcd"], test.wantEtcd)
			for _, name := range kubernetes {
				wantProgram(t, paths[name], strings.ReplaceAll(test.wantKubernetes, "NAME", name))
			}
		})
	}
}

func TestNamedDirectoryMustBeComplete(t *testing.T) {
	bareHost(t)
	t.Chdir(install(t, "named", "kube-apiserver"))
	t.Setenv("PATH", install(t, "whole", kubernetes...))
	t.Setenv(programs.KubernetesVariable, ".")
	_, err := offline(t).ControlPlane(t.Context())
	wantError(t, err, "kube-scheduler is not installed: put it in ., or unset $KUBERNETES_PROGRAMS")
}

func TestControlPlaneFetchesThePinnedReleaseInParallel(t *testing.T) {
	bareHost(t)
	var all sync.WaitGroup
	all.Add(4)
	registry := standIns(t)
	finder := finderOf(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodHead {
			all.Done()
			all.Wait()
		}
		registry.ServeHTTP(w, r)
	}))
	var progress bytes.Buffer
	finder.Progress = &progress
	_, err := finder.ControlPlane(t.Context())
	must.Succeed(t, err)

	pins, err := os.ReadFile(filepath.Join(sandboxtest.Root(t), "tools", "install", "pins.go"))
	must.Succeed(t, err)
	pinned := regexp.MustCompile(`kubernetesVersion += "(.+)"`).FindSubmatch(pins)[1]
	want := "Fetching kube-scheduler from registry.k8s.io/kube-scheduler:v" + string(pinned) + "\n"
	if got := progress.String(); !strings.Contains(got, want) || strings.Count(got, "Fetched ") != 4 {
		t.Errorf("the progress is %q, want %q and four ends", got, want)
	}
}

func TestFailuresNameTheCauseAndTheWaysRound(t *testing.T) {
	bareHost(t)
	closed := httptest.NewServer(nil)
	closed.Close()
	t.Setenv("PATH", install(t, "etcd Version: 3.4.16", "etcd")+":"+install(t, "whole", kubernetes...))
	_, err := finderAt(closed.URL).ControlPlane(t.Context())
	wantError(t, err, `is release "3.4.16", and the sandbox needs 3.5.13 or newer`, "registry.k8s.io/etcd:", "connection refused", "mirrors.registries", "PATH")

	_, err = finderOf(t, http.NotFoundHandler()).Autoscaler(t.Context(), autoscalerImage)
	wantError(t, err, autoscalerImage, "not found", "mirrors.registries", "$CLUSTER_AUTOSCALER")

	_, err = programs.Finder{}.Autoscaler(t.Context(), "No image")
	wantError(t, err, "not an image's name")

	_, err = programs.Finder{}.Autoscaler(t.Context(), closed.Listener.Addr().String()+"/autoscaler:v1")
	wantError(t, err, "a registry that is on this host, or has no HTTPS, must be in mirrors.registries")
}

func TestConfiguredProxyIsUsed(t *testing.T) {
	bareHost(t)
	proxy := httptest.NewServer(standIns(t))
	defer proxy.Close()
	finder := finderAt("http://mirror.invalid")
	finder.Config.Proxy = config.Proxy{HTTP: proxy.URL}
	fetchAutoscaler(t, finder)
}

func TestRealEtcdRuns(t *testing.T) {
	bareHost(t)
	t.Setenv(programs.KubernetesVariable, sandboxtest.Tools(t))
	mirror := programstest.Mirror(t, map[string]string{"etcd": filepath.Join(sandboxtest.Tools(t), "etcd")})
	paths, err := finderAt(mirror).ControlPlane(t.Context())
	must.Succeed(t, err)
	if output, err := exec.Command(paths["etcd"], "--version").Output(); !bytes.HasPrefix(output, []byte("etcd Version: 3.")) {
		t.Errorf("%s printed %q: %v", paths["etcd"], output, err)
	}
}
