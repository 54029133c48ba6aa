//go:build linux

package kubeadm

import (
	"bytes"
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/multipass"
	"multipass-autoscaler/multipass/multipasstest"
)

//go:embed testdata/multipass.sh
var localGuest string

const token = "abcdef.0123456789abcdef"

func machinesOf(t *testing.T, program multipasstest.Program, edits ...func(*config.Config)) *Machines {
	t.Helper()
	cfg := config.Default()
	cfg.Multipass.Command = string(program)
	for _, edit := range edits {
		edit(cfg)
	}
	machines, err := NewMachines(Options{Config: cfg, StateDir: t.TempDir(), Version: "1.34.3"})
	if err != nil {
		t.Fatal(err)
	}
	return machines
}

func newGuest(t *testing.T) (*Runner, multipasstest.Program) {
	program := multipasstest.Script(t, localGuest)
	return machinesOf(t, program).Runner, program
}

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := statedir.WriteFile(path, []byte(content)); err != nil {
		t.Fatal(err)
	}
}

func TestValuesStayText(t *testing.T) {
	runner, guest := newGuest(t)
	const text = "it's \"$(exit 9)\" `id` $HOME \\ * é\r\n\x1a\nresult failed 1\n"
	got, err := runner.Run(t.Context(), "a", Script{
		Name: "echo", Body: `printf %s "$VALUE" "$@"; cat 'a dir/file' -`,
		Env: map[string]string{"VALUE": text}, Args: []string{text, ""},
		Files: map[string]string{"a dir/file": text}, Stdin: strings.NewReader(text),
	})
	if want := strings.Repeat(text, 4); string(got) != want || err != nil {
		t.Errorf("got %q, %v\nwant %q", got, err, want)
	}
	if calls := guest.Read(t, "calls"); strings.Count(calls, "\n") != 2 || strings.Contains(calls, "HOME") {
		t.Errorf("want two commands that carry no value, got\n%s", calls)
	}
	if uploaded := guest.Read(t, "uploaded"); strings.ContainsFunc(uploaded, func(r rune) bool { return r != '\n' && (r < ' ' || r > '~') }) {
		t.Error("the upload is not plain ASCII")
	}
}

func TestAScriptTravelsOnStdinIfItFits(t *testing.T) {
	for size, commands := range map[int]int{10: 1, 40_000: 2} {
		runner, guest := newGuest(t)
		got, err := runner.Run(t.Context(), "a", Script{
			Name: "head", Body: "head -n 1 file", mayStartVM: true,
			Files: map[string]string{"file": token + "\n" + strings.Repeat("x", size)},
		})
		if string(got) != token+"\n" || err != nil {
			t.Errorf("%d bytes: got %q, %v", size, got, err)
		}
		if calls := guest.Read(t, "calls"); strings.Count(calls, "\n") != commands || strings.Contains(calls, token) {
			t.Errorf("%d bytes: want %d commands that carry no value, got\n%s", size, commands, calls)
		}
		if left, _ := os.ReadDir(guest.Path(".ssh")); len(left) > 0 {
			t.Errorf("%d bytes: left %v", size, left)
		}
	}
}

func TestOutputOfAnySize(t *testing.T) {
	for _, size := range []int{0, 2900, 2901, 3 << 20} {
		runner, guest := newGuest(t)
		data := make([]byte, size)
		rand.Read(data)
		got, err := runner.Run(t.Context(), "a", Script{Name: "cat", Body: "cat", Stdin: bytes.NewReader(data)})
		if !bytes.Equal(got, data) || err != nil {
			t.Errorf("%d bytes came back as %d: %v", size, len(got), err)
		}
		if printed := len(guest.Read(t, "printed")); printed > 4000 {
			t.Errorf("exec printed %d bytes, on which Windows hangs", printed)
		}
		if guest.Read(t, guestDir+"cat.out") != "" {
			t.Error("the output stayed in the guest")
		}
	}
}

func TestScriptLeavesNothingBehind(t *testing.T) {
	runner, guest := newGuest(t)
	write(t, guest.Path(".ssh/multipass-autoscaler.pwd.NEVERRUN"), token)
	dir, err := runner.Run(t.Context(), "a", Script{Name: "pwd", Body: `printf %s "$PWD"`, Files: map[string]string{"token": token}})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(string(dir)); !os.IsNotExist(err) {
		t.Errorf("%s is still there: %v", dir, err)
	}
	if left, _ := os.ReadDir(guest.Path(".ssh")); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestScriptWaitsForItsOrphan(t *testing.T) {
	runner, guest := newGuest(t)
	env := map[string]string{"TRACE": guest.Path("trace"), "CALLS": guest.Path("calls")}
	ctx, abandon := context.WithCancel(t.Context())
	var first errgroup.Group
	first.Go(func() error {
		_, err := runner.Run(ctx, "a", Script{Name: "slow", Env: env, Body: `echo begin >>"$TRACE"
			until (($(grep -c ^exec "$CALLS") == 2)); do sleep 0.05; done
			sleep 0.5; echo end >>"$TRACE"`})
		return err
	})
	for deadline := time.Now().Add(time.Minute); guest.Read(t, "trace") == "" && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	abandon()
	if err := first.Wait(); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	got, err := runner.Run(t.Context(), "a", Script{Name: "slow", Env: env, Body: `cat "$TRACE"`})
	if string(got) != "begin\nend\n" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestStoppedVMIsNotWoken(t *testing.T) {
	runner, guest := newGuest(t)
	write(t, guest.Path("stopped"), "")
	if _, err := runner.Run(t.Context(), "a", Script{Name: "x"}); !errors.Is(err, multipass.ErrNotRunning) {
		t.Errorf("got %v", err)
	}
	if calls := guest.Read(t, "calls"); strings.Contains(calls, "exec") {
		t.Errorf("ran\n%s", calls)
	}
}

func TestFailureKeepsAScrubbedLog(t *testing.T) {
	runner, _ := newGuest(t)
	for i := range maxLogs {
		write(t, filepath.Join(runner.logDir, fmt.Sprintf("20010101-%06d-a.log", i)), "")
	}
	_, err := runner.Run(t.Context(), "a", Script{Name: "join", Env: map[string]string{"TOKEN": token},
		Body: `exec >&2; echo first; echo "error: $TOKEN expired"; seq 9; (exit 7); echo unreached`})

	var failure *ScriptError
	if !errors.As(err, &failure) {
		t.Fatalf("got %v", err)
	}
	if want := "join in a failed with status 7: error: abcdef.xxxxx expired (the whole log is " + failure.LogPath + ")"; err.Error() != want {
		t.Errorf("got %v\nwant %s", err, want)
	}
	log, _ := os.ReadFile(failure.LogPath)
	if !strings.HasPrefix(string(log), "first") || strings.Contains(string(log), token) {
		t.Errorf("kept %q", log)
	}
	if info, err := os.Stat(failure.LogPath); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the log is not private: %v, %v", info, err)
	}
	if logs, _ := os.ReadDir(runner.logDir); len(logs) != maxLogs || logs[0].Name() != "20010101-000001-a.log" {
		t.Errorf("want the oldest log gone, got %v", logs)
	}
}

func TestTimeoutSaysHowFarTheScriptGot(t *testing.T) {
	runner, guest := newGuest(t)
	ctx, expire := context.WithCancelCause(t.Context())
	go func() {
		for t.Context().Err() == nil && guest.Read(t, guestDir+"install.log") == "" {
			time.Sleep(10 * time.Millisecond)
		}
		expire(context.DeadlineExceeded)
	}()
	_, err := runner.Run(ctx, "a", Script{Name: "install", Env: map[string]string{"CALLS": guest.Path("calls")},
		Body: `echo pulling >&2; while [[ -e $CALLS ]]; do sleep 0.1; done`})
	var failure *ScriptError
	if !errors.As(err, &failure) || !errors.Is(err, context.DeadlineExceeded) || failure.Tail != "pulling" {
		t.Errorf("got %v", err)
	}
}

func TestBadScriptIsRefused(t *testing.T) {
	runner, guest := newGuest(t)
	for _, script := range []Script{
		{Name: "a; reboot"},
		{Name: "a", Env: map[string]string{"A=$(id) B": ""}},
		{Name: "a", Files: map[string]string{"../main.sh": ""}},
	} {
		if _, err := runner.Run(t.Context(), "a", script); err == nil || guest.Read(t, "calls") != "" {
			t.Errorf("%+v was sent", script)
		}
	}
}
