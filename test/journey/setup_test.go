//go:build multipass

package journey

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/driver/host"
	"multipass-autoscaler/internal/tools/sandbox"
	"multipass-autoscaler/multipass"
	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/testbed"
)

var settingsFile = flag.String("settings", os.Getenv("RIG_SETTINGS"), "a configuration `file` with the mirrors, proxy or timeouts that this host needs")

const (
	group       = "journey"
	guestShared = "/shared"
)

// journey is one user with one cluster.
type journey struct {
	// owner is the test that lasts for the whole journey.
	owner *testing.T
	// ctx ends with Ctrl-C.
	ctx       context.Context
	dir       string
	base      config.Config
	multipass *multipass.Client
	canClone  bool
	report    report

	// needsDown is false while no VM can have been made.
	needsDown bool
	// applied is the configuration with which a provider runs, if one does.
	applied string
	served  *testbed.Process
	// cluster is nil until up has succeeded.
	cluster   *testbed.Cluster
	bystander bystander
}

// begin has the test end with down, whatever happens.
func begin(t *testing.T) *journey {
	if _, limited := t.Deadline(); limited {
		t.Fatal("run this with -timeout 0: every command has a deadline of its own, and that of go test would leave VMs behind")
	}
	j := &journey{owner: t, base: baseConfig(t)}
	if _, err := exec.LookPath(j.base.Multipass.Command); err != nil {
		t.Skipf("this needs Multipass: %v", err)
	}
	ctx, stop := signal.NotifyContext(t.Context(), os.Interrupt, syscall.SIGTERM)
	t.Cleanup(stop)
	j.ctx, j.multipass = ctx, host.NewClient(&j.base, config.Host{})

	j.makeDir(t)
	t.Cleanup(func() { j.end(t) })
	j.output(t, "go", "build", "-o", j.program(), "multipass-autoscaler/cmd/multipass-autoscaler")
	j.configure(t, unchanged)
	j.describeHost(t)
	j.needsDown = true
	j.launchBystander(t)
	return j
}

func baseConfig(t *testing.T) config.Config {
	cfg := config.Default()
	if *settingsFile != "" {
		var err error
		cfg, err = config.Load(*settingsFile)
		must.Succeed(t, err)
	}
	if cfg.Context != "" {
		t.Fatal("make that context the current one of its kubeconfig, and remove the key")
	}
	cfg.Cluster = "journey-" + strings.ToLower(rand.Text()[:4])
	node := cfg.NodeGroups[0]
	cfg.NodeGroups = []config.NodeGroup{{Name: group, Max: 1, Shape: node.Shape, Image: node.Image, CloudInit: node.CloudInit, Join: true}}
	// With room for one more VM only, no refill of the pool competes with a case.
	cfg.Budget = config.Budget{Memory: cfg.ControlPlane.Memory + node.Memory, Disk: config.TiB}
	if cfg.Kubeconfig != "" {
		cfg.Budget.Memory = node.Memory
	}
	// The rig's registry has an autoscaler only if it was given one.
	cfg.Autoscaler.Deploy = !onRig() || os.Getenv(sandbox.AutoscalerVariable) != ""
	cfg.Autoscaler.Flags = config.Flags{"scale-down-unneeded-time": {"24h"}, "scale-down-unready-time": {"24h"}, "scale-down-delay-after-add": {"10s"}}
	return *cfg
}

func onRig() bool { return os.Getenv("RIG_DIR") != "" }

// makeDir uses the home directory, as the snap can mount nothing else.
func (j *journey) makeDir(t *testing.T) {
	home, err := os.UserHomeDir()
	must.Succeed(t, err)
	j.dir = filepath.Join(cmp.Or(os.Getenv("RIG_DIR"), home), j.base.Cluster)
	must.Succeed(t, errors.Join(os.Mkdir(j.dir, 0o700), os.Mkdir(j.path("shared"), 0o755)))
}

func (j *journey) path(name string) string { return filepath.Join(j.dir, name) }

// program has the ending that Windows needs, and that others do not mind.
func (j *journey) program() string { return j.path("multipass-autoscaler.exe") }

// end keeps the directory unless the VMs are gone, because its store is what proves them ours.
func (j *journey) end(t *testing.T) {
	if !j.needsDown {
		must.Succeed(t, os.RemoveAll(j.dir))
		return
	}
	j.ctx = context.WithoutCancel(j.ctx)
	defer j.report.write(t)
	// A case that has failed already would hide a failure of down.
	outcome := outcome{name: "down", result: failed}
	defer func(began time.Time) { j.report.add(outcome, began) }(time.Now())

	_, downErr := j.try(j.program(), "down", "--force")
	disturbed, purgeErr := j.checkBystander(), j.removeBystander()
	left, listErr := j.vms()
	if err := errors.Join(downErr, purgeErr, listErr); err != nil || len(left) > 0 {
		t.Fatalf("%v\nVMs may be left; Multipass lists %v. To remove them, run:\n%s down --config %s --state-dir %s\nmultipass delete --purge %s",
			errors.Join(err, disturbed), slices.Sorted(maps.Keys(left)), j.program(), j.path(config.DefaultFile), j.path("state"), j.bystander.name)
	}
	must.Succeed(t, errors.Join(disturbed, j.checkNoTrace(), os.RemoveAll(j.dir)))
	outcome.result = passed
}

func (j *journey) checkNoTrace() error {
	if _, err := os.Stat(j.path("state")); err == nil {
		return errors.New("down has left the state directory")
	}
	if kubeconfig, _ := os.ReadFile(j.path("kubeconfig")); strings.Contains(string(kubeconfig), j.base.Cluster) { // It need not exist.
		return errors.New("down has left its context in the kubeconfig")
	}
	return nil
}
