//go:build linux

package guest

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/internal/driver/guest/guesttest"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/test/must"
)

const token = "abcdef.0123456789abcdef"

func newPool(t *testing.T, stateDir string, exec Exec) *Pool {
	pool := NewPool(config.Default(), stateDir, exec)
	t.Cleanup(pool.Close)
	return pool
}

func newGuest(t *testing.T) (*Pool, *guesttest.Guest) {
	vm := guesttest.New(t)
	return newPool(t, t.TempDir(), vm.Exec), vm
}

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	sandboxtest.Eventually(t, func() error {
		if !holds() {
			return errors.New("still waiting for " + what)
		}
		return nil
	})
}

func TestValuesStayText(t *testing.T) {
	pool, _ := newGuest(t)
	const text = "it's \"$(exit 9)\" `id` $HOME \\ * é\r\n\x1a\n%s\n"
	got, err := pool.Run(t.Context(), "a", Script{
		Name: "echo", Body: `printf %s "$VALUE" "$@" "$#"; cat 'a dir/file' -`,
		Env: map[string]string{"VALUE": text}, Args: []string{text, ""},
		Files: map[string]string{"a dir/file": text}, Stdin: strings.NewReader(text),
	})
	if want := text + text + "2" + text + text; string(got) != want || err != nil {
		t.Errorf("got %q, %v\nwant %q", got, err, want)
	}
}

func TestNoValueIsOnACommandLine(t *testing.T) {
	pool, vm := newGuest(t)
	// It prints the command lines of the script and of all that has led to it.
	const body = `for ((pid = $$; pid != TEST; pid = $(awk '/^PPid/ {print $2}' "/proc/$pid/status"))); do cat "/proc/$pid/cmdline"; done`
	got, err := pool.Run(t.Context(), "a", Script{
		Name: "ancestors", Body: body + " # " + token, Args: []string{token},
		Env:   map[string]string{"TOKEN": token, "TEST": strconv.Itoa(os.Getpid())},
		Files: map[string]string{"file": token + strings.Repeat("x", 1<<20)},
	})
	must.Succeed(t, err)
	if lines := fmt.Sprint(string(got), vm.Commands()); strings.Contains(lines, token) || !bytes.Contains(got, []byte("main.sh")) {
		t.Errorf("the command lines are %q", lines)
	}
}

func TestBinaryInputAndOutputOfAnySize(t *testing.T) {
	pool, _ := newGuest(t)
	for _, size := range []int{0, 1, 4097, 9 << 20} {
		data := make([]byte, size)
		rand.Read(data)
		got, err := pool.Run(t.Context(), "a", Script{Name: "cat", Body: "cat", Stdin: bytes.NewReader(data)})
		if !bytes.Equal(got, data) || err != nil {
			t.Errorf("%d bytes came back as %d: %v", size, len(got), err)
		}
	}
}

func TestAScriptMayIgnoreALargeInput(t *testing.T) {
	pool, _ := newGuest(t)
	input := make([]byte, 16<<20)
	got, err := pool.Run(t.Context(), "a", Script{Name: "deaf", Body: "echo done", Stdin: bytes.NewReader(input)})
	if string(got) != "done\n" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	_, err = pool.Run(t.Context(), "a", Script{Name: "deaf", Body: "exit 3", Stdin: bytes.NewReader(input)})
	if failure, ran := errors.AsType[*ScriptError](err); !ran || failure.ExitCode != 3 {
		t.Errorf("got %v, want status 3", err)
	}
}

func TestScriptLeavesNothingBehind(t *testing.T) {
	pool, vm := newGuest(t)
	for _, ending := range []string{"true", "false"} {
		_, err := pool.Run(t.Context(), "a", Script{
			Name: "pwd", Body: `cat token; dirname "$PWD" >"$HOME/dir"; ` + ending, Files: map[string]string{"token": token},
		})
		dir := strings.TrimSpace(vm.Read("dir"))
		if dir == "" || (err == nil) != (ending == "true") {
			t.Fatalf("with %s: it ran in %q: %v", ending, dir, err)
		}
		if _, err := os.Stat(dir); !os.IsNotExist(err) {
			t.Errorf("with %s: %s is still there: %v", ending, dir, err)
		}
	}
	must.Succeed(t, fs.WalkDir(os.DirFS(vm.Path(".")), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.Contains(vm.Read(path), token) {
			t.Errorf("%s holds the token", path)
		}
		return err
	}))
}

func TestScriptWaitsForItsOrphan(t *testing.T) {
	pool, vm := newGuest(t)
	vm.Stub("flock", `echo >>"$HOME/turns"; PATH=${PATH#*:} exec flock "$@"`)
	ctx, abandon := context.WithCancel(t.Context())
	var first errgroup.Group
	first.Go(func() error {
		_, err := pool.Run(ctx, "a", Script{Name: "slow", Body: `echo begin >>~/trace
			while (($(wc -l <~/turns) == 1)); do sleep 0.05; done
			sleep 0.5; echo output; echo log >&2; echo end >>~/trace`})
		return err
	})
	await(t, "the first script", func() bool { return vm.Read("trace") != "" })
	abandon()
	if err := first.Wait(); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	vm.Drop()
	got, err := pool.Run(t.Context(), "a", Script{Name: "slow", Body: "cat ~/trace"})
	if string(got) != "begin\nend\n" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestALostConnectionIsNoSuccess(t *testing.T) {
	pool, vm := newGuest(t)
	wantLoss := func(when string, err error) {
		if err == nil || !strings.Contains(err.Error(), "connection was lost") {
			t.Errorf("%s: got %v", when, err)
		}
	}
	var running errgroup.Group
	running.Go(func() error {
		_, err := pool.Run(t.Context(), "a", Script{Name: "wait", Body: "echo >~/began; while [[ -s ~/began ]]; do sleep 0.05; done"})
		return err
	})
	await(t, "the script", func() bool { return vm.Read("began") != "" })
	vm.Drop()
	wantLoss("during the script", running.Wait())
	vm.Write("began", "")
	_, err := pool.Run(t.Context(), "a", Script{Name: "wait"})
	must.Succeed(t, err)

	vm.SetFaults(guesttest.Faults{DropAtCommand: true})
	_, err = pool.Run(t.Context(), "a", Script{Name: "wait"})
	wantLoss("before the script", err)
}

func TestFailureKeepsAScrubbedLog(t *testing.T) {
	pool, _ := newGuest(t)
	for i := range maxLogs {
		must.Succeed(t, statedir.WriteFile(filepath.Join(pool.logs.dir, fmt.Sprintf("20010101-%06d-a.log", i)), nil))
	}
	_, err := pool.Run(t.Context(), "a", Script{Name: "join", Env: map[string]string{"TOKEN": token},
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
	if logs, _ := os.ReadDir(pool.logs.dir); len(logs) != maxLogs || logs[0].Name() != "20010101-000001-a.log" {
		t.Errorf("want the oldest log gone, got %v", logs)
	}
}

func TestTimeoutSaysHowFarTheScriptGot(t *testing.T) {
	pool, _ := newGuest(t)
	wantRun(t, pool)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	_, err := pool.Run(ctx, "a", Script{Name: "install", Body: "echo pulling >&2; exec sleep 60"})
	if failure, ran := errors.AsType[*ScriptError](err); !ran || !errors.Is(err, context.DeadlineExceeded) || failure.Tail != "pulling" {
		t.Errorf("got %v", err)
	}
}

func TestBadScriptIsRefused(t *testing.T) {
	pool, vm := newGuest(t)
	for _, script := range []Script{
		{Name: "a; b"},
		{Name: "a", Env: map[string]string{"A=$(id) B": ""}},
		{Name: "a", Files: map[string]string{"../main.sh": ""}},
	} {
		if _, err := pool.Run(t.Context(), "a", script); err == nil || len(vm.Commands()) > 0 {
			t.Errorf("%+v was sent", script)
		}
	}
}

func TestClockIsSetOnlyWhenItIsOff(t *testing.T) {
	for behind, wantSet := range map[int]bool{0: false, -300: false, 60: true, -7200: true} {
		pool, vm := newGuest(t)
		vm.Stub("date", `echo "$*" >"$0.args"`)
		hostTime, err := pool.Run(t.Context(), "a", Script{
			Name: "clock", Body: fmt.Sprintf(`HOST_TIME=$((EPOCHSECONDS + %d)); set_clock; echo "$HOST_TIME"`, behind),
		})
		if args := vm.Read("bin/date.args"); err != nil || (args == "--set @"+string(hostTime)) != wantSet {
			t.Errorf("%d s behind: ran date %q: %v", behind, args, err)
		}
	}
}

func TestARepeatableScriptOutlastsItsConnection(t *testing.T) {
	pool, vm := newGuest(t)
	var running errgroup.Group
	var output []byte
	running.Go(func() (err error) {
		output, err = pool.Run(t.Context(), "a", Script{Name: "twice", Repeatable: true, Stdin: strings.NewReader("input"),
			Body: `cat; echo run >>~/runs; until [[ -e ~/dropped ]]; do sleep 0.05; done`})
		return err
	})
	await(t, "the script", func() bool { return vm.Read("runs") != "" })
	vm.Drop()
	vm.Write("dropped", "")
	if err := running.Wait(); err != nil || string(output) != "input" || vm.Read("runs") != "run\nrun\n" {
		t.Errorf("got %q and %v after the runs %q", output, err, vm.Read("runs"))
	}
}
