//go:build multipass

package journey

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"gopkg.in/yaml.v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/tools/sandbox"
	"multipass-autoscaler/masterkube"
	"multipass-autoscaler/multipass"
	"multipass-autoscaler/proto/adminpb"
	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/testbed"
)

// patience bounds each command and each wait. The longest make a template and then a VM of it.
func (j *journey) patience() time.Duration { return 2 * j.base.Multipass.Timeouts.Launch }

// prepare leaves $HOME alone, because the Multipass client keeps its certificate there.
func (j *journey) prepare(ctx context.Context, program string, args ...string) *exec.Cmd {
	if program == j.program() {
		args = append(args, "--config", j.path(config.DefaultFile), "--state-dir", j.path("state"))
	}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+j.path("kubeconfig"))
	if program == j.program() {
		cmd.Env = append(cmd.Env, "XDG_CACHE_HOME="+j.path("cache"))
	}
	cmd.WaitDelay = j.base.Multipass.Timeouts.Answer()
	return cmd
}

func (j *journey) try(program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(j.ctx, j.patience())
	defer cancel()
	return testbed.Output(j.prepare(ctx, program, args...))
}

func (j *journey) output(t *testing.T, program string, args ...string) string {
	t.Helper()
	stdout, err := j.try(program, args...)
	if err != nil {
		t.Fatalf("%v\n%s", err, stdout)
	}
	return strings.TrimSpace(stdout)
}

// command runs multipass-autoscaler.
func (j *journey) command(t *testing.T, args ...string) string {
	t.Helper()
	return j.output(t, j.program(), args...)
}

func (j *journey) eventually(t *testing.T, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(j.patience()); ; {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) || j.ctx.Err() != nil {
			t.Fatalf("gave up waiting: %v", err)
		}
		time.Sleep(time.Second)
	}
}

func unchanged(*config.Config) {}

// configure writes the base configuration with a change, and returns the text.
func (j *journey) configure(t *testing.T, change func(*config.Config)) string {
	t.Helper()
	cfg := j.base
	cfg.NodeGroups = slices.Clone(cfg.NodeGroups)
	change(&cfg)
	text, err := yaml.Marshal(cfg)
	must.Succeed(t, err)
	must.Succeed(t, os.WriteFile(j.path(config.DefaultFile), text, 0o600))
	return string(text)
}

// apply has the cluster up, and served with that configuration.
func (j *journey) apply(t *testing.T, change func(*config.Config)) {
	t.Helper()
	if text := j.configure(t, change); text != j.applied {
		if j.overServe() {
			j.serve(t)
		} else {
			j.bringUp(t, "up", "--detach")
		}
		j.applied = text
	}
}

func (j *journey) bringUp(t *testing.T, args ...string) {
	t.Helper()
	var summary masterkube.Summary
	must.Succeed(t, json.Unmarshal([]byte(j.command(t, append(args, "-o", "json")...)), &summary))
	j.cluster, j.report.kubernetes = testbed.Connect(t, j.path("kubeconfig")), summary.Version
	if !j.base.Autoscaler.Deploy {
		return
	}
	if j.status(t).GetLastRefresh() == nil {
		t.Errorf("%s has returned before the autoscaler has called", args[0])
	}
	j.askCluster(t, func(ctx context.Context) error {
		deployment, err := j.cluster.Client.AppsV1().Deployments(metav1.NamespaceSystem).Get(ctx, "cluster-autoscaler", metav1.GetOptions{})
		if err == nil {
			j.report.autoscaler = deployment.Spec.Template.Spec.Containers[0].Image
		}
		return err
	})
	if onRig() {
		j.report.autoscaler = filepath.Base(os.Getenv(sandbox.AutoscalerVariable))
	}
}

func (j *journey) status(t *testing.T) *adminpb.StatusResponse {
	t.Helper()
	status := &adminpb.StatusResponse{}
	must.Succeed(t, protojson.Unmarshal([]byte(j.command(t, "status", "-o", "json")), status))
	return status
}

// vms lists those that are named for our cluster.
func (j *journey) vms() (map[string]multipass.State, error) {
	vms, err := j.multipass.List(j.ctx)
	maps.DeleteFunc(vms, func(name string, _ multipass.State) bool { return !strings.HasPrefix(name, j.base.Cluster+"-") })
	return vms, err
}
