//go:build unix

package sandbox

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/multipass/multipasstest"
	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/testbed"
)

func timeLimit(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

// emptyMultipass has no VMs, and the driver of $DRIVER.
const emptyMultipass = `#!/bin/sh
case $1 in
get) echo "${DRIVER:-qemu}" ;;
version) echo '{"multipass": "1.16.3", "multipassd": "1.16.3"}' ;;
list) echo '{"list": []}' ;;
*) exit 2 ;;
esac
`

// user has projects in directories of one home, and gives no --state-dir.
type user struct {
	*testbed.CLI
	// served is a config for serve, with no group yet.
	served string
}

func (u user) in(ctx context.Context, project string, args ...string) *exec.Cmd {
	cmd := u.BareCommand(ctx, args...)
	cmd.Dir = filepath.Join(u.Dir, project)
	return cmd
}

func (u user) says(t *testing.T, project, line string, succeeds bool, want string) {
	t.Helper()
	output, err := u.in(timeLimit(t), project, strings.Fields(line)...).CombinedOutput()
	if (err == nil) != succeeds || !strings.Contains(string(output), want) {
		t.Errorf("%s in %s: want %q, got %v:\n%s", line, project, want, err, output)
	}
}

func (u user) serve(t *testing.T, project string) *testbed.Process {
	t.Helper()
	process := testbed.Start(t, u.in(context.Background(), project, "serve"))
	sandboxtest.Eventually(t, func() error { return contains(process.Log(), "Serving cluster") })
	return process
}

func TestACommandActsOnTheClusterThatIsMeant(t *testing.T) {
	t.Parallel()
	u := user{CLI: newCLI(t, "")}
	writeFile(t, u.CLI, "play/multipass-autoscaler.yaml", generalPool)
	must.Succeed(t, os.Mkdir(filepath.Join(u.Dir, "elsewhere"), 0o700))
	box := testbed.Start(t, u.in(context.Background(), "play", "sandbox"))
	sandboxtest.Eventually(t, func() error { return contains(box.Log(), "The sandbox is up") })
	_, kubeconfig, _ := strings.Cut(box.Log(), "KUBECONFIG=")
	kubeconfig, _, _ = strings.Cut(kubeconfig, "\n")
	states := filepath.Dir(filepath.Dir(strings.Trim(kubeconfig, "'")))
	u.served = fmt.Sprintf("listen: 127.0.0.1:0\nkubeconfig: %s\nmultipass: {command: %q}\n", kubeconfig, multipasstest.Script(t, emptyMultipass))

	t.Run("a change names its cluster", func(t *testing.T) { u.says(t, "play", "scale small 0", true, "Sandbox dev") })
	t.Run("with a cluster and its sandbox, it asks", func(t *testing.T) {
		writeFile(t, u.CLI, "real/multipass-autoscaler.yaml", u.served+"nodeGroups: [{name: small}]")
		provider := u.serve(t, "real")
		u.says(t, "elsewhere", "scale small 0", false, "Which do you mean?")
		u.says(t, "play", "scale small 0", true, "Sandbox dev")
		u.says(t, "real", "scale small 0", true, "Cluster dev")
		u.says(t, "elsewhere", "down", false, "Which do you mean?")
		provider.Kill()
		u.says(t, "elsewhere", "scale small 0", false, "Which do you mean?")
	})
	t.Run("doctor finds the provider dead", func(t *testing.T) { u.says(t, "real", "doctor --host-only", false, "it is not running") })
	t.Run("another project with the same name is refused", func(t *testing.T) {
		writeFile(t, u.CLI, "other/multipass-autoscaler.yaml", u.served)
		for _, line := range []string{"serve", "down"} {
			u.says(t, "other", line, false, filepath.Join("real", "multipass-autoscaler.yaml"))
		}
	})
	t.Run("an empty flag is refused, and .yml is read", func(t *testing.T) {
		u.says(t, "elsewhere", "down --config= --state-dir=", false, "--config is empty")
		writeFile(t, u.CLI, "short/multipass-autoscaler.yml", "cluster: short")
		u.says(t, "short", "down", true, "There is no cluster")
		writeFile(t, u.CLI, "short/multipass-autoscaler.yaml", "")
		u.says(t, "short", "down", false, "both")
	})
	t.Run("flame takes no other cluster for one that is missing", func(t *testing.T) {
		ambient := u
		ambient.CLI = new(*u.CLI)
		ambient.Env = append(slices.Clone(u.Env), "KUBECONFIG="+strings.Trim(kubeconfig, "'"))
		ambient.says(t, "elsewhere", "flame -p a --config "+writeFile(t, u.CLI, "lost.yaml", "{cluster: lost, kubeconfig: absent}"), false, "absent")
	})
	t.Run("down asks a person, and not a script", func(t *testing.T) {
		writeFile(t, u.CLI, "asked/multipass-autoscaler.yaml", u.served+"cluster: asked\nnodeGroups: [{name: small, join: false}]")
		u.serve(t, "asked")
		onTerminal := func(line, answer string) string {
			cmd := u.in(timeLimit(t), "asked")
			cmd.Path, cmd.Args = "/bin/sh", []string{"sh", "-c", line, cmd.Path}
			terminal, err := pty.Start(cmd)
			must.Succeed(t, err)
			defer terminal.Close()
			_, err = io.WriteString(terminal, answer)
			must.Succeed(t, err)
			shown, _ := io.ReadAll(terminal) // Linux ends a terminal with an error.
			return fmt.Sprint(string(shown), cmd.Wait())
		}
		// With -m the shell makes jobs, as it does for a person.
		must.Succeed(t, contains(onTerminal(`set -m; "$0" down && echo done`, "\n"), "nothing has been deleted"))
		u.says(t, "asked", "status", true, "asked")
		must.Succeed(t, contains(onTerminal(`"$0" down && echo done`, ""), "is gone"))
		u.serve(t, "asked")
		must.Succeed(t, contains(onTerminal(`exec "$0" down`, ""), "is gone")) // As under ssh -t.
	})
	t.Run("serve refuses VirtualBox", func(t *testing.T) {
		writeFile(t, u.CLI, "vbox/multipass-autoscaler.yaml", u.served+"cluster: vbox")
		cmd := u.in(timeLimit(t), "vbox", "serve")
		cmd.Env = append(slices.Clone(cmd.Env), "DRIVER=virtualbox")
		_, err := testbed.Output(cmd)
		must.Succeed(t, contains(fmt.Sprint(err), "has no bridge"))
	})
	t.Run("a provider without its state directory ends", func(t *testing.T) {
		writeFile(t, u.CLI, "gone/multipass-autoscaler.yaml", u.served+"cluster: gone")
		provider := u.serve(t, "gone")
		must.Succeed(t, os.RemoveAll(filepath.Join(states, "gone")))
		sandboxtest.Eventually(t, func() error { return contains(provider.Log(), "has been deleted or moved; put it back") })
	})
}

func TestAClusterOfTheFirstReleaseNeverGetsTheDefaultsForItsMovedConfig(t *testing.T) {
	t.Parallel()
	cli := newCLI(t, "")
	must.Succeed(t, os.Remove(filepath.Join(cli.Dir, "multipass-autoscaler.yaml")))
	record := sample(t, "../../../masterkube/testdata/cluster-v1.json")
	must.Succeed(t, statedir.WriteFile(statedir.Record(cli.StateDir), []byte(record)))
	for _, command := range []string{"start", "up"} {
		refuses(t, cli, "the cluster's config is not where it was", command)
	}
}
