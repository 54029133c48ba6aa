//go:build unix

package multipass

import (
	"errors"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"multipass-autoscaler/multipass/multipasstest"
	"multipass-autoscaler/test/must"
)

// fakeSSH puts an ssh on PATH that writes down its options, and has a shell read the command as sshd would.
func fakeSSH(t *testing.T, script string) multipasstest.Program {
	ssh := multipasstest.Script(t, "#!/bin/sh\n"+`echo "$@" >"$(dirname "$0")/calls"; for line; do :; done; `+script)
	must.Succeed(t, os.Rename(string(ssh), ssh.Path("ssh")))
	t.Setenv("PATH", ssh.Path("")+":"+os.Getenv("PATH"))
	return ssh
}

func remoteClient(program multipasstest.Program) *Client {
	return New(Options{Command: string(program), SSH: "me@attic", Timeout: time.Minute, BootTimeout: time.Minute})
}

func TestArgumentsStayTextThroughTheRemoteShell(t *testing.T) {
	ssh := fakeSSH(t, `exec sh -c "$line"`)
	awkward := []string{"a b", "$(false)", "`false`", `it's "x" \n`, "*", `!a \\ \`, "; exit 3", "", "~", "two\nlines"}
	output, err := remoteClient(multipasstest.Script(t, "#!/bin/sh\nshift 4; printf '%s|' \"$@\"")).Exec(t.Context(), "vm", awkward...)
	if want := strings.Join(awkward, "|") + "|"; output != want || err != nil {
		t.Errorf("got %q, %v; want %q", output, err, want)
	}
	if options := ssh.Read(t, "calls"); !strings.Contains(options, "-- me@attic ") || strings.Contains(options, "Host") {
		t.Errorf("ssh got %s", options)
	}
}

func TestUserDataReachesARemoteLaunch(t *testing.T) {
	fakeSSH(t, `exec sh -c "$line"`)
	program := multipasstest.Replay(t, multipasstest.Answer{})
	must.Succeed(t, remoteClient(program).Launch(t.Context(), Spec{Name: "vm", Image: "24.04", Network: "Ethernet 2", UserData: []byte("a: b\n")}))
	if stdin, calls := program.Read(t, "stdin"), program.Read(t, "calls"); stdin != "a: b\n" || !strings.Contains(calls, "name=Ethernet 2") {
		t.Errorf("got %q for %s", stdin, calls)
	}
}

func TestTheFailuresOfSSHAreNotThoseOfMultipass(t *testing.T) {
	for script, want := range map[string]error{
		`echo 'Host key verification failed.' >&2; exit 255`: ErrUnreachable,
		`echo 'instance "vm" does not exist' >&2; exit 255`:  ErrUnreachable,
		`echo 'instance "vm" does not exist' >&2; exit 2`:    ErrNotFound,
		`exec sh -c "$line"`: errNotInstalledThere,
	} {
		fakeSSH(t, script)
		if err := remoteClient("no-such-program").ForceStop(t.Context(), "vm"); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", script, err, want)
		}
	}
}

func TestAHostDescribesItself(t *testing.T) {
	fakeSSH(t, `exec sh -c "$line"`)
	if got, err := remoteClient("").Machine(t.Context()); err != nil || got.Arch != runtime.GOARCH || got.Memory < 1<<28 || got.FreeDisk < 1<<20 {
		t.Errorf("got %+v, %v", got, err)
	}
	fakeSSH(t, `echo "'sh' is not recognized as an internal or external command" >&2; exit 1`)
	if _, err := remoteClient("").Machine(t.Context()); !errors.Is(err, errNoShell) {
		t.Errorf("got %v", err)
	}
}
