//go:build unix

// Package sandbox tests the program from outside, on its sandbox.
package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/internal/driver/nodes"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/testbed"
)

// program builds the program at the first call, and returns its path.
var program func() (string, error)

func TestMain(m *testing.M) {
	if file := os.Getenv(peakFileVariable); file != "" {
		os.Exit(measure(file, os.Args[1:]))
	}
	dir, err := os.MkdirTemp("", "sandbox-test-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	program = sync.OnceValues(func() (string, error) {
		binary := filepath.Join(dir, "multipass-autoscaler")
		build := exec.Command("go", "build", "-o", binary, "multipass-autoscaler/cmd/multipass-autoscaler")
		// As in `make build`, whose cache this shares.
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		_, err := testbed.Output(build)
		return binary, err
	})
	m.Run()
}

// newCLI has the tools on its PATH, and runs no autoscaler.
func newCLI(t testing.TB, configuration string) *testbed.CLI {
	t.Helper()
	binary, err := program()
	must.Succeed(t, err)
	cli := testbed.NewCLI(t, binary, configuration)
	cli.Env = append(cli.Env, "PATH="+sandboxtest.Tools(t)+":"+os.Getenv("PATH"))
	return cli
}

// box is a running sandbox command.
type box struct {
	*testbed.CLI
	process *testbed.Process
	client  kubernetes.Interface
}

func start(t testing.TB, cli *testbed.CLI) *box {
	t.Helper()
	b := &box{CLI: cli, process: cli.Start(t, "sandbox")}
	sandboxtest.Eventually(t, func() error {
		if b.process.Exited() {
			t.Fatal("the sandbox has exited")
		}
		return contains(b.process.Log(), "The sandbox is up")
	})
	access, err := nodes.RESTConfig(statedir.Kubeconfig(cli.StateDir), "")
	must.Succeed(t, err)
	b.client = kubernetes.NewForConfigOrDie(access)
	return b
}

func (b *box) nodes(t testing.TB) []corev1.Node {
	t.Helper()
	list, err := b.client.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
	must.Succeed(t, err)
	return list.Items
}

// shell runs a command line as a user would type it.
func (b *box) shell(t testing.TB, line string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", line)
	cmd.Dir, cmd.Env = b.Dir, slices.Concat(b.Env, []string{"KUBECONFIG=" + statedir.Kubeconfig(b.StateDir)})
	stdout, err := testbed.Output(cmd)
	must.Succeed(t, err)
	return stdout
}

func contains(text, want string) error {
	if !strings.Contains(text, want) {
		return fmt.Errorf("%q is not in:\n%s", want, text)
	}
	return nil
}

// refuses checks that a command fails, and says why.
func refuses(t *testing.T, cli *testbed.CLI, want string, args ...string) {
	t.Helper()
	_, err := cli.Try(t, args...)
	must.Succeed(t, contains(fmt.Sprint(err), want))
}
