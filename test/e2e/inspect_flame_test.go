//go:build e2e

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"multipass-autoscaler/internal/tools/flame"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/provider/marks"
	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/testbed"
)

const (
	pythonImage  = "docker.io/library/python:3"
	pythonPod    = "profiled"
	countPySpies = "pgrep -cf '[p]y-spy record --pid [0-9]' || true"
)

func (in inspection) kubectl(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), filepath.Join(sandboxtest.Tools(t), "kubectl"), append(args, "--kubeconfig", in.cluster.Kubeconfig)...)
	cmd.Env = in.cli.Env
	return cmd
}

// startPython runs, as an ordinary user, a busy Python under a shell and an idle one beside it.
func (in inspection) startPython(t *testing.T) {
	workload, err := os.ReadFile(filepath.Join(sandboxtest.Root(t), "internal", "tools", "flame", "testdata", "workload.py"))
	must.Succeed(t, err)
	container := func(mode string) corev1.Container {
		return corev1.Container{
			Name: mode, Image: pythonImage, Env: []corev1.EnvVar{{Name: "WORKLOAD", Value: string(workload)}},
			Command: []string{"sh", "-c", `echo "$WORKLOAD" >/dev/shm/$0.py; python3 /dev/shm/$0.py $0; exit`, mode},
		}
	}
	in.cluster.CreatePod(t, &corev1.Pod{
		Name: pythonPod,
		Spec: corev1.PodSpec{
			NodeName: in.node, Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
			SecurityContext: &corev1.PodSecurityContext{RunAsUser: new(int64(1000))}, TerminationGracePeriodSeconds: new(int64(0)),
			Containers: []corev1.Container{container("busy"), container("idle")},
		},
	})
	in.cluster.RunningPod(t, pythonPod)
	for _, name := range []string{"busy", "idle"} {
		sandboxtest.Eventually(t, func() error {
			if log, err := testbed.Output(in.kubectl(t, "logs", pythonPod, "-c", name)); log != "ready\n" {
				return fmt.Errorf("container %s says %q: %w", name, log, err)
			}
			return nil
		})
	}
}

// portablePySpy packs the py-spy on PATH with its libraries into one file, as its wheels are one.
func portablePySpy(t *testing.T) string {
	file := filepath.Join(t.TempDir(), "py-spy")
	_, err := testbed.Output(exec.CommandContext(t.Context(), "bash", filepath.Join("testdata", "pack-py-spy.sh"), file))
	must.Succeed(t, err)
	return file
}

func (in inspection) debugPods(t *testing.T) []corev1.Pod {
	pods, err := in.cluster.Client.CoreV1().Pods("").List(t.Context(), metav1.ListOptions{LabelSelector: "app.kubernetes.io/name=multipass-autoscaler-flame"})
	must.Succeed(t, err)
	return pods.Items
}

func (in inspection) awaitScaleDownDisabled(t *testing.T, want string) {
	t.Helper()
	sandboxtest.Eventually(t, func() error {
		if got := in.cluster.Nodes(t, corev1.LabelHostname+"="+in.node)[0].Annotations[marks.ScaleDownDisabled]; got != want {
			return fmt.Errorf("scale-down-disabled is %q", got)
		}
		return nil
	})
}

func expectHotFunction(t *testing.T, file string) {
	t.Helper()
	if svg, err := os.ReadFile(file); err != nil || !strings.Contains(string(svg), ">hot_function (busy.py:10)</text>") {
		t.Errorf("%s has no hot_function: %v\n%s", file, err, svg)
	}
}

func (in inspection) checkFlameOnVM(t *testing.T) {
	args := []string{"flame", "--kubeconfig", in.cluster.Kubeconfig, "--py-spy", portablePySpy(t), "-p", pythonPod, "-s", "2"}
	var summary struct {
		File    string
		Hottest []flame.Hotspot
	}
	must.Succeed(t, json.Unmarshal([]byte(in.cli.Run(t, append(args, "-c", "busy", "-o", "json")...)), &summary))
	if summary.Hottest[0].Function != "hot_function (busy.py:10)" {
		t.Errorf("got %+v", summary)
	}
	expectHotFunction(t, filepath.Join(in.cli.Dir, summary.File))

	for want, more := range map[string][]string{
		"2 Python processes match":              nil,
		"of container idle was idle":            {"-m", "idle.py"},
		"PID 1 of container busy is not Python": {"-c", "busy", "--pid", "1"},
	} {
		if _, err := in.cli.Try(t, append(args, more...)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}

	long := in.cli.Start(t, append(args, "-c", "busy", "-s", "600")...)
	in.awaitOutput(t, countPySpies, "1\n")
	in.awaitScaleDownDisabled(t, "true")
	if pods := in.debugPods(t); len(pods) > 0 {
		t.Errorf("there is the debug pod %s", pods[0].Name)
	}
	long.Kill()
	in.awaitScaleDownDisabled(t, "")
	in.awaitOutput(t, countPySpies, "0\n")
}

// checkPyflame knows of no provider, so to it the cluster is any other.
func (in inspection) checkPyflame(t *testing.T) {
	_, err := testbed.Output(in.kubectl(t, "taint", "node", in.node, "inspected=yes:NoExecute"))
	must.Succeed(t, err)
	dir, pySpy := t.TempDir(), portablePySpy(t)
	must.Succeed(t, os.Symlink(host.Binary, filepath.Join(dir, "kubectl-pyflame")))
	pyflame := func(args ...string) *exec.Cmd {
		cmd := in.kubectl(t, append([]string{"pyflame", "-p", pythonPod, "-m", "busy.py", "--py-spy", pySpy}, args...)...)
		cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "PATH=" + dir}
		return cmd
	}

	output, err := pyflame("-n", "default", "-r", "0.005").CombinedOutput()
	if err != nil || !strings.Contains(string(output), "Starting the debug pod") {
		t.Fatalf("%v\n%s", err, output)
	}
	expectHotFunction(t, filepath.Join(dir, "pyflame.svg"))

	// The reader leaves between the start of the debug pod and the sampling.
	piped := pyflame("--output", "piped.svg")
	progress, err := piped.StderrPipe()
	must.Succeed(t, errors.Join(err, piped.Start()))
	_, err = progress.Read(make([]byte, 1))
	must.Succeed(t, errors.Join(err, progress.Close(), piped.Wait()))
	expectHotFunction(t, filepath.Join(dir, "piped.svg"))

	long := testbed.Start(t, pyflame("-s", "600", "-i", pythonImage))
	in.awaitOutput(t, countPySpies, "1\n")
	if pods := in.debugPods(t); len(pods) != 1 || pods[0].Spec.Containers[0].Image != pythonImage {
		t.Errorf("want only the last run's debug pod, got %v", pods)
	}
	if long.Interrupt() == nil {
		t.Error("an interrupted profile succeeded")
	}
	if pods := in.debugPods(t); len(pods) > 0 {
		t.Errorf("%s is left", pods[0].Name)
	}
	in.awaitOutput(t, countPySpies, "0\n")
}
