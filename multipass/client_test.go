//go:build unix

package multipass

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"multipass-autoscaler/multipass/multipasstest"
)

func clientOf(program multipasstest.Program) *Client {
	return New(Options{Command: string(program), Timeout: time.Minute, BootTimeout: 10 * time.Minute})
}

func replay(t *testing.T, name string) *Client {
	return clientOf(multipasstest.Replay(t, multipasstest.Recorded(t, name)))
}

func errorOf[T any](_ T, err error) error { return err }

// commands holds every call that names a VM.
func commands(ctx context.Context, c *Client, vm string) map[string]func() error {
	spec := Spec{Name: vm, Image: "24.04", CPUs: 2, Memory: 2 << 30, Disk: 10<<30 + 1, UserData: []byte("a: b\n")}
	return map[string]func() error{
		"launch":   func() error { return c.Launch(ctx, spec) },
		"clone":    func() error { return c.Clone(ctx, "base", vm) },
		"cpus":     func() error { return c.SetCPUs(ctx, vm, 4) },
		"memory":   func() error { return c.SetMemory(ctx, vm, 3<<29) },
		"disk":     func() error { return c.SetDisk(ctx, vm, 20<<30) },
		"start":    func() error { return c.Start(ctx, vm) },
		"stop":     func() error { return c.ForceStop(ctx, vm) },
		"shutdown": func() error { return c.Stop(ctx, vm) },
		"delete":   func() error { return c.Purge(ctx, vm) },
		"mount":    func() error { return c.Mount(ctx, vm, "/home/me/src", "/src") },
		"reset":    func() error { return c.ResetMounts(ctx, vm) },
		"exec":     func() error { return errorOf(c.Exec(ctx, vm, "sudo", "true")) },
	}
}

func TestCommandLines(t *testing.T) {
	for command, want := range map[string]struct{ args, stdin string }{
		"launch":   {"launch --name a --cpus 2 --memory 2048M --disk 10241M --timeout 601 --cloud-init - 24.04", "a: b\n"},
		"clone":    {args: "clone base --name a"},
		"cpus":     {args: "set local.a.cpus=4"},
		"memory":   {args: "set local.a.memory=1536M"},
		"disk":     {args: "set local.a.disk=20480M"},
		"start":    {args: "start --timeout 601 a"},
		"stop":     {args: "stop --force a"},
		"shutdown": {args: "stop a"},
		"delete":   {args: "delete --purge a"},
		"mount":    {args: "mount /home/me/src a:/src"},
		"reset":    {args: "suspend a"},
		"exec":     {args: "exec --no-map-working-directory a -- sudo true"},
	} {
		program := multipasstest.Replay(t, multipasstest.Answer{})
		if err := commands(t.Context(), clientOf(program), "a")[command](); err != nil {
			t.Errorf("%s: %v", command, err)
		}
		if args, stdin := program.Read(t, "calls"), program.Read(t, "stdin"); args != want.args+"\n" || stdin != want.stdin {
			t.Errorf("%s ran %q with stdin %q, want %q", command, args, stdin, want)
		}
	}
}

func TestNamesThatReachOtherVMsAreRefused(t *testing.T) {
	program := multipasstest.Replay(t, multipasstest.Answer{})
	for _, vm := range []string{"", "primary", "--all", "a.snapshot", "a b", "a:b", "a\n"} {
		for command, run := range commands(t.Context(), clientOf(program), vm) {
			if err := run(); !errors.Is(err, ErrRefused) {
				t.Errorf("%s of %q: got %v, want a refusal", command, vm, err)
			}
		}
	}
	if calls := program.Read(t, "calls"); calls != "" {
		t.Errorf("the program ran:\n%s", calls)
	}
}

func TestRecordedFailures(t *testing.T) {
	for _, test := range []struct {
		transcript, command string
		want                error
	}{
		{"nodaemon/never-ran-list", "start", ErrDaemonDown},
		{"nodaemon/launch", "launch", ErrDaemonDown},
		{"nodaemon/exec", "exec", ErrDaemonDown},
		{"auth/second-client-list", "start", ErrNotAuthenticated},
		{"launch/default-image-offline", "launch", ErrRefused},
		{"launch/bad-name-1", "launch", ErrRefused},
		{"launch/memory-too-small", "launch", ErrRefused},
		{"launch/disk-below-image", "launch", ErrRefused},
		{"launch/bad-yaml", "launch", ErrRefused},
		{"launch/unknown-image", "launch", ErrRefused},
		{"launch/unknown-remote", "launch", ErrRefused},
		{"launch/missing-file-image", "launch", ErrRefused},
		{"launch/duplicate-name", "launch", ErrExists},
		{"concurrent/same-name-2", "launch", ErrExists},
		{"launch/memory-above-host", "launch", ErrHostFull},
		{"launch/cpus-above-hypervisor-limit", "launch", nil},
		{"timeout/no-ssh", "launch", ErrTimeout},
		{"missing/start", "start", ErrNotFound},
		{"missing/stop", "stop", ErrNotFound},
		{"missing/delete-purge", "delete", ErrNotFound},
		{"missing/clone", "clone", ErrNotFound},
		{"missing/exec-no-map", "exec", ErrNotFound},
		{"missing/set", "cpus", ErrNotFound},
		{"missing/mount", "mount", ErrNotFound},
		{"start/deleted", "start", ErrDeleted},
		{"clone/deleted", "clone", ErrDeleted},
		{"clone/running", "clone", ErrRefused},
		{"clone/bad-name", "clone", ErrRefused},
		{"clone/name-taken", "clone", ErrExists},
		{"timeout/exec", "exec", ErrNotRunning},
		{"timeout/start", "start", ErrNotRunning},
		{"frozen/exec", "exec", ErrNoSSH},
		{"start/no-mount-support", "start", ErrMountFailed},
		{"mount/missing-source", "mount", errMountSource},
		{"mount/guest-without-snap", "mount", nil},
		{"set/disk-shrink", "disk", nil},
	} {
		err := commands(t.Context(), replay(t, test.transcript), "a")[test.command]()
		var failure *Error
		if !errors.As(err, &failure) || !errors.Is(failure.Kind, test.want) {
			t.Errorf("%s: got %#v, want kind %v", test.transcript, err, test.want)
		}
	}
}

func TestMessages(t *testing.T) {
	for transcript, want := range map[string]string{
		"launch/default-image-offline": `multipass launch: Remote "" is unknown or unreachable.`,
		"nodaemon/launch":              "multipass launch: cannot connect to the multipass socket (start the Multipass service with " + restart + ")",
		"launch/memory-above-host": "multipass launch: qemu-system-x86_64: cannot set up guest memory 'pc.ram': Cannot allocate memory " +
			"big: shutdown called while starting (free some, or lower the budget)",
	} {
		if err := commands(t.Context(), replay(t, transcript), "a")["launch"](); err == nil || err.Error() != want {
			t.Errorf("%s:\n got %v\nwant %s", transcript, err, want)
		}
	}
}

func TestGuestFailureSaysNothingOfTheVM(t *testing.T) {
	program := multipasstest.Replay(t, multipasstest.Answer{Stdout: "out", Stderr: `instance "a" does not exist`, Exit: 2})
	stdout, err := clientOf(program).Exec(t.Context(), "a", "false")
	var failure *Error
	if !errors.As(err, &failure) || failure.Kind != nil || !strings.Contains(failure.Detail, "does not exist") || stdout != "out" {
		t.Errorf("got %q and %#v, want the guest's output and complaint", stdout, err)
	}
}

func TestMountTwice(t *testing.T) {
	if err := replay(t, "mount/again").Mount(t.Context(), "a", "/src", "/m"); err != nil {
		t.Error(err)
	}
}

func TestAStartThatDropsAMountSaysSo(t *testing.T) {
	program := multipasstest.Replay(t, multipasstest.Answer{Stderr: "Removing mount \"/src\" from 'a': no such directory\n"})
	if err := clientOf(program).Start(t.Context(), "a"); !errors.Is(err, ErrMountFailed) || !strings.Contains(err.Error(), "no such directory") {
		t.Errorf("got %v", err)
	}
}

func TestMissingProgram(t *testing.T) {
	if _, err := clientOf("/no/such/multipass").List(t.Context()); !errors.Is(err, ErrNotInstalled) {
		t.Errorf("got %v", err)
	}
}

func TestEveryCallHasADeadline(t *testing.T) {
	hung := New(Options{Command: string(multipasstest.Script(t, "#!/bin/sh\nexec sleep 600\n")), Timeout: 20 * time.Millisecond, BootTimeout: 20 * time.Millisecond})
	calls := commands(t.Context(), hung, "a")
	calls["list"] = func() error { return errorOf(hung.List(t.Context())) }
	for command, run := range calls {
		if err := run(); !errors.Is(err, ErrTimeout) {
			t.Errorf("%s: got %v, want a timeout", command, err)
		}
	}
}

func TestTheCallersDeadlineKeepsTheAdvice(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	_, err := clientOf(multipasstest.Script(t, "#!/bin/sh\nexec sleep 600\n")).List(ctx)
	if err == nil || !strings.Contains(err.Error(), restart) {
		t.Errorf("got %v", err)
	}
}

func TestEndedContextIsNotATimeout(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := replay(t, "list/empty").List(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestList(t *testing.T) {
	for transcript, want := range map[string]map[string]State{
		"list/empty":              {},
		"list/suspended":          {"a": Suspended},
		"list/deleted":            {"a": Deleted},
		"early-stop/list-no-ipv4": {"b": "Starting", "base": Stopped},
		"frozen/list-no-ipv4":     {"a": Running, "b": Running, "base": Stopped},
	} {
		program := multipasstest.Replay(t, multipasstest.Recorded(t, transcript))
		got, err := clientOf(program).List(t.Context())
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", transcript, err, diff)
		}
		if calls := program.Read(t, "calls"); calls != "list --no-ipv4 --format json\n" {
			t.Errorf("ran %q", calls)
		}
	}
}

func TestVersionAndDriver(t *testing.T) {
	for transcript, want := range map[string]Version{"version/json": {"1.16.3", "1.16.3"}, "nodaemon/version": {Client: "1.16.3"}} {
		if got, err := replay(t, transcript).Version(t.Context()); got != want || err != nil {
			t.Errorf("%s: got %v, %v", transcript, got, err)
		}
	}
	if got, err := replay(t, "get/driver").Driver(t.Context()); got != "qemu" || err != nil {
		t.Errorf("got driver %q, %v", got, err)
	}
	junk := replay(t, "list/table")
	if errorOf(junk.Version(t.Context())) == nil || errorOf(junk.Driver(t.Context())) == nil {
		t.Error("a table passed for a version or a driver")
	}
}
