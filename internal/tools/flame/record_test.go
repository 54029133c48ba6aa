//go:build linux

package flame

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"multipass-autoscaler/internal/driver/guest"
	"multipass-autoscaler/internal/tools/guestshell/guestshelltest"
	"multipass-autoscaler/test/must"
)

// localNode runs the real scripts on a /proc that shows our own processes only, in made-up cgroups.
type localNode struct{ proc string }

func (n localNode) start(t *testing.T, containerID string, argv ...string) *os.Process {
	cmd := exec.Command(argv[0], argv[1:]...)
	stdout, err := cmd.StdoutPipe()
	must.Succeed(t, err)
	must.Succeed(t, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	_, err = bufio.NewReader(stdout).ReadString('\n')
	must.Succeed(t, err)

	pid := strconv.Itoa(cmd.Process.Pid)
	dir := filepath.Join(n.proc, pid)
	must.Succeed(t, os.Mkdir(dir, 0o700))
	must.Succeed(t, os.WriteFile(filepath.Join(dir, "cgroup"), []byte("0::/../cri-containerd-"+containerID+".scope\n"), 0o600))
	for _, name := range []string{"stat", "status", "cmdline", "maps"} {
		must.Succeed(t, os.Symlink(filepath.Join("/proc", pid, name), filepath.Join(dir, name)))
	}
	return cmd.Process
}

func (n localNode) shell(ctx context.Context, script string, args []string, stdin []byte) ([]byte, error) {
	script = strings.ReplaceAll(script, "/proc/", n.proc+"/")
	return guestshelltest.RunHere(ctx, "", guest.Script{Body: script, Args: args, Stdin: bytes.NewReader(stdin)})
}

func TestProfileOfRealProcesses(t *testing.T) {
	installed, err := exec.LookPath("py-spy")
	if err != nil {
		t.Skip("py-spy is not on PATH")
	}
	// A copy would not find the libraries of a dynamically linked build.
	pySpy := fmt.Appendf(nil, "#!/bin/sh\nexec %q \"$@\"\n", installed)
	node := localNode{t.TempDir()}
	hot := node.start(t, "aaaa", "python3", "testdata/workload.py", "hot", "tab\tline\n\x1b[2J")
	node.start(t, "aaaa", "python3", "testdata/workload.py", "idle")
	shell := node.start(t, "bbbb", "sh", "-c", "echo; exec sleep 600")
	node.start(t, "cccc", "python3", "testdata/workload.py", "idle", "in another pod")
	pod := target{containers: map[string]string{"aaaa": "app", "bbbb": "sidecar"}}

	for name, test := range map[string]struct {
		match string
		idle  bool
		pySpy []byte
		want  string
	}{
		"busy":               {"hot tab line [2J", false, pySpy, "hot_function (workload.py:10)"},
		"the image's py-spy": {"hot", false, nil, "hot_function (workload.py:10)"},
		"idle":               {"idle", false, pySpy, "was idle: it ran no Python code in 1s"},
		"where it waits":     {"idle", true, pySpy, "nap (workload.py:16)"},
		"not Python":         {"sleep", false, pySpy, "of container sidecar is not Python"},
		"another pod's":      {"another pod", false, pySpy, "no process of the pod matches"},
		"a build for macOS":  {"hot", false, []byte("\xcf\xfa\xed\xfe\x00\x00"), "py-spy does not start on the node"},
	} {
		t.Run(name, func(t *testing.T) {
			sampling, _ := NewSampling(0.5, 0.01, test.idle)
			options := Options{Choice: Choice{Match: test.match}, Sampling: sampling, Progress: io.Discard, Animate: true}
			profile, err := options.profile(t.Context(), node.shell, pod, test.pySpy)
			got := fmt.Sprint(err)
			if err == nil {
				got = profile.Hottest(1)[0].Function
			}
			if !strings.Contains(got, test.want) {
				t.Errorf("got %s", got)
			}
		})
	}

	for want, process := range map[string]Process{
		"has ended; try again":            {containerID: "bbbb", nodePID: hot.Pid},
		"is not Python, or not a CPython": {containerID: "bbbb", nodePID: shell.Pid},
	} {
		if _, err := record(t.Context(), node.shell, process, Sampling{seconds: 1, rate: 10}, pySpy); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestSampling(t *testing.T) {
	if got, err := NewSampling(2.5, 0.003, false); got != (Sampling{seconds: 3, rate: 333}) {
		t.Errorf("got %+v, %v", got, err)
	}
	for _, bad := range [][2]float64{{0, 0.01}, {3601, 0.01}, {math.NaN(), 0.01}, {1, 0}, {1, 100}, {1, math.NaN()}} {
		if _, err := NewSampling(bad[0], bad[1], false); err == nil {
			t.Errorf("%v was accepted", bad)
		}
	}
}
