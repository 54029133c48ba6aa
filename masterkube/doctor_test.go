//go:build unix

package masterkube

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/driver/guest"
	"multipass-autoscaler/multipass/multipasstest"
	"multipass-autoscaler/test/must"
)

func wantFinding(t *testing.T, got Finding, verdict Verdict, part string) {
	t.Helper()
	if got.Verdict != verdict || !strings.Contains(got.Detail+" "+got.Fix, part) || (got.Fix != "") != (verdict == Problem) {
		t.Errorf("got %+v, want %s with %q", got, verdict, part)
	}
}

// healthy answers as a Multipass of some release and driver does, and leaves the rest to more cases.
func healthy(t *testing.T, release, driver, moreCases string) multipasstest.Program {
	return multipasstest.Script(t, fmt.Sprintf(`#!/bin/sh
case $1 in
get) echo %s ;;
version) echo '{"multipass": "%[2]s", "multipassd": "%[2]s"}' ;;
%s
esac`, driver, release, moreCases))
}

func TestDoctorTellsTheFaultsOfMultipassApart(t *testing.T) {
	recorded := func(name string) multipasstest.Program {
		return multipasstest.Replay(t, multipasstest.Recorded(t, name))
	}
	for want, program := range map[string]multipasstest.Program{
		"install it from":             "/nonexistent/multipass",
		"start the Multipass service": recorded("nodaemon/never-ran-list"),
		"multipass authenticate":      recorded("auth/second-client-list"),
		"1.13.1+mac is too old":       healthy(t, "1.13.1+mac", "qemu", ""),
		"virtualbox driver has no":    healthy(t, "1.16.3+win", "virtualbox", ""),
	} {
		c := newCluster(t, "")
		c.Config.Multipass.Command = string(program)
		wantFinding(t, daemonFinding(t, c), Problem, want)
	}

	c := newCluster(t, "")
	c.Config.Multipass.Command = string(healthy(t, "1.16.3", "qemu", ""))
	wantFinding(t, daemonFinding(t, c), Fine, "1.16.3 with qemu")

	c.Config.Multipass.Command = string(multipasstest.Script(t, "#!/bin/sh\nexec sleep 600"))
	c.Config.Multipass.Timeouts.Command = 100 * time.Millisecond
	wantFinding(t, daemonFinding(t, c), Problem, "timed out")
}

func TestDoctorWeighsMemoryAndDisk(t *testing.T) {
	cfg := newCluster(t, "budget: {memory: 3Gi}").Config
	wantFinding(t, Cluster{Config: cfg, Dir: t.TempDir()}.checkBudget(), Problem, "no node of the group small")
	wantFinding(t, checkMemory(cfg, 3*config.GiB), Problem, "3.0Gi is available, and the control plane and one node take 4Gi")
	wantFinding(t, checkMemory(cfg, 4*config.GiB), Fine, "4.0Gi")
	wantFinding(t, checkDisk("/var", 2*config.GiB), Problem, "2.0Gi free in /var")
	wantFinding(t, checkDisk("/var", 50*config.GiB), Fine, "50.0Gi")
}

func TestDoctorKnowsWhatTheSnapCannotMount(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	must.Succeed(t, err)
	home := filepath.Join(root, "home")
	for _, dir := range []string{"home/src/.git", "home/.cache/src", "srv"} {
		must.Succeed(t, os.MkdirAll(filepath.Join(root, dir), 0o700))
	}
	must.Succeed(t, os.Symlink("../srv", filepath.Join(home, "link")))
	for dir, verdict := range map[string]Verdict{
		"home": Fine, "home/src/.git": Fine, "home/.cache/src": Problem, "srv": Problem, "home/link": Problem, "home/missing": Problem,
	} {
		wantFinding(t, checkMount(filepath.Join(root, dir), home, true), verdict, root)
	}
	wantFinding(t, checkMount(filepath.Join(root, "srv"), home, false), Fine, "srv")
}

func TestDoctorDeletesItsVMWhenItCannotReachIt(t *testing.T) {
	c := newCluster(t, "")
	program := healthy(t, "1.16.3", "qemu", `
launch) echo "$3" >"${0%/*}/launched" ;;
delete) echo "$3" >"${0%/*}/deleted" ;;
transfer) echo "transfer failed: ssh connection failed: 'No route to host'" >&2; exit 2 ;;`)
	c.Config.Multipass.Command = string(program)

	findings := c.Doctor(t.Context(), true)
	wantFinding(t, findings[len(findings)-1], Problem, "this program cannot reach it")
	if launched, deleted := program.Read(t, "launched"), program.Read(t, "deleted"); launched == "" || launched != deleted {
		t.Errorf("it launched %q and deleted %q", launched, deleted)
	}
	if _, err := os.Stat(c.Dir); err == nil {
		t.Errorf("left behind: %v", filesIn(t, c.Dir))
	}
	if !strings.Contains(noRouteFix("darwin"), "Local Network") {
		t.Error("macOS gets no word of its permission")
	}
}

// localShell runs a guest's script on this host.
type localShell struct{}

func (localShell) Reach(context.Context, string) (string, error) { return "127.0.0.1", nil }

func (localShell) Run(ctx context.Context, _ string, script guest.Script) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "bash", append([]string{"-euo", "pipefail", "-c", script.Body, "script"}, script.Args...)...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
	return cmd.Output()
}

func TestTheReachScriptAnswersForEachTarget(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip(err)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	defer server.Close()
	// Nothing listens on a client's port, and nothing can take it meanwhile.
	client, err := net.Dial("tcp", server.Listener.Addr().String())
	must.Succeed(t, err)
	defer client.Close()

	findings, err := probe(t.Context(), localShell{}, guest.Script{}, "vm", []target{
		{address: server.URL + "/v2/", fix: "fix"},
		{address: "http://" + client.LocalAddr().String() + "/v2/", fix: "fix"},
	})
	must.Succeed(t, err)
	wantFinding(t, findings[0], Fine, "vm at 127.0.0.1")
	wantFinding(t, findings[1], Fine, "reaches")
	wantFinding(t, findings[2], Problem, "Failed to connect")
}

func TestAnArchMustBeThatOfAHostOfTheGroup(t *testing.T) {
	c := newCluster(t, "hosts: [{name: a, ssh: a, network: b}, {name: b, ssh: b, network: b}]\nnodeGroups: [{name: x, arch: arm64, hosts: [a]}]")
	wantError(t, checkArchs(c.Config, []string{"amd64", "arm64"}), "arch is arm64, but its hosts are amd64")
	must.Succeed(t, checkArchs(c.Config, []string{"arm64", "amd64"}))
	must.Succeed(t, checkArchs(c.Config, []string{"", "amd64"}))
}

func daemonFinding(t *testing.T, c Cluster) Finding {
	daemons, _ := c.checkHosts(t.Context())
	return daemons[0]
}
