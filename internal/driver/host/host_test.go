//go:build linux

package host

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"gopkg.in/yaml.v2"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/driver/guest"
	"multipass-autoscaler/multipass"
	"multipass-autoscaler/multipass/multipasstest"
	"multipass-autoscaler/provider"
	"multipass-autoscaler/provider/lifecycle"
)

func hostOf(program multipasstest.Program, edits ...func(*config.Config)) *Host {
	cfg := config.Default()
	cfg.Multipass.Command = string(program)
	for _, edit := range edits {
		edit(cfg)
	}
	return New(cfg, config.Host{})
}

func defaultGroup() config.NodeGroup { return config.Default().NodeGroups[0] }

func TestWhatAFailureProves(t *testing.T) {
	for transcript, want := range map[string][]error{
		"launch/duplicate-name":          {provider.ErrNameTaken},
		"concurrent/same-name-2":         {provider.ErrNameTaken},
		"launch/unknown-image":           {provider.ErrNotCreated},
		"launch/disk-below-image":        {provider.ErrNotCreated},
		"launch/memory-above-host":       {provider.ErrHostFull},
		"timeout/while-preparing":        nil,
		"daemon-killed/launch-in-flight": nil,
		"clone/name-taken":               {provider.ErrNameTaken},
		"clone/running":                  {provider.ErrNotCreated},
		"clone/deleted":                  {provider.ErrNotCreated},
		"missing/clone":                  {provider.ErrNotCreated, provider.ErrNoSuchVM},
		"missing/delete-purge":           {provider.ErrNoSuchVM},
	} {
		host := hostOf(multipasstest.Replay(t, multipasstest.Recorded(t, transcript)))
		var err error
		switch {
		case strings.Contains(transcript, "clone"):
			err = host.Clone(t.Context(), "base", "a")
		case strings.Contains(transcript, "purge"):
			err = host.Delete(t.Context(), "a")
		default:
			err = host.Launch(t.Context(), "a", defaultGroup())
		}
		for _, mark := range []error{provider.ErrNameTaken, provider.ErrNotCreated, provider.ErrNoSuchVM, provider.ErrHostFull} {
			if err == nil || errors.Is(err, mark) != slices.Contains(want, mark) {
				t.Errorf("%s: %v: is %q = %v", transcript, err, mark, errors.Is(err, mark))
			}
		}
	}
}

func TestDeleteOfAnUnlistedVM(t *testing.T) {
	for transcript, want := range map[string]error{
		"missing/set":     provider.ErrNoSuchVM,
		"preparing/set":   provider.ErrStillCreating,
		"set/on-running":  provider.ErrStillCreating,
		"nodaemon/launch": multipass.ErrDaemonDown,
	} {
		purge := multipasstest.Replay(t, multipasstest.Recorded(t, "missing/delete-purge"))
		set := multipasstest.Replay(t, multipasstest.Recorded(t, transcript))
		program := multipasstest.Script(t, fmt.Sprintf("#!/bin/sh\n[ $1 = set ] && exec '%s'\nexec '%s'", set, purge))
		err := hostOf(program).Delete(t.Context(), "a")
		if !errors.Is(err, want) || errors.Is(err, provider.ErrNoSuchVM) != errors.Is(want, provider.ErrNoSuchVM) {
			t.Errorf("%s: got %v, want %v", transcript, err, want)
		}
	}
}

func TestALaunchWaitsForTheDaemonsListOfImages(t *testing.T) {
	refusal := multipasstest.Replay(t, multipasstest.Recorded(t, "launch/default-image-offline"))
	program := multipasstest.Script(t, fmt.Sprintf("#!/bin/sh\n[ -e '%s' ] || exec '%s'", refusal.Path("calls"), refusal))
	if err := hostOf(program).Launch(t.Context(), "a", defaultGroup()); err != nil || refusal.Read(t, "calls") == "" {
		t.Errorf("got %v", err)
	}
}

func TestListReadsStrangeStatesAsUnknown(t *testing.T) {
	got, err := hostOf(multipasstest.Replay(t, multipasstest.Recorded(t, "early-stop/list-no-ipv4"))).List(t.Context())
	if diff := cmp.Diff(map[string]lifecycle.Power{"b": lifecycle.PowerUnknown, "base": lifecycle.PowerStopped}, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestBackend(t *testing.T) {
	for daemon, want := range map[string]provider.Backend{
		"1.16.3": {Driver: "qemu", Release: "1.16.3", Arch: runtime.GOARCH, CanClone: true, SuspendsWell: true},
		"1.14.0": {Driver: "qemu", Release: "1.14.0", Arch: runtime.GOARCH, SuspendsWell: true}, "1.13.1": {}, "": {},
	} {
		program := multipasstest.Script(t, "#!/bin/sh\n[ $1 = get ] && echo qemu || echo '{\"multipass\":\"1\",\"multipassd\":\""+daemon+"\"}'")
		if got, err := hostOf(program).Backend(t.Context()); got != want || (err == nil) != (want.Driver != "") {
			t.Errorf("%q: got %+v, %v", daemon, got, err)
		}
	}
}

func TestResizeSetsOnlyWhatDiffers(t *testing.T) {
	program := multipasstest.Replay(t, multipasstest.Answer{})
	from := config.Shape{CPUs: 2, Memory: config.GiB, Disk: 5 * config.GiB}
	to := config.Shape{CPUs: 2, Memory: config.GiB, Disk: 6 * config.GiB}
	err := hostOf(program).Resize(t.Context(), "a", from, to)
	if calls := program.Read(t, "calls"); calls != "set local.a.disk=6144M\n" || err != nil {
		t.Errorf("ran %q: %v", calls, err)
	}
}

func sameYAML(t *testing.T, want, got string) {
	t.Helper()
	var wantValue, gotValue any
	if err := errors.Join(yaml.Unmarshal([]byte(want), &wantValue), yaml.Unmarshal([]byte(got), &gotValue)); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(wantValue, gotValue); diff != "" {
		t.Error(diff)
	}
}

func TestUserData(t *testing.T) {
	program := multipasstest.Replay(t, multipasstest.Answer{})
	group := defaultGroup()
	group.CloudInit = map[string]any{"packages": []any{"jq"}, "apt": map[any]any{"security": "mine"}}
	err := hostOf(program, func(cfg *config.Config) {
		cfg.Mirrors.Ubuntu = "http://mirror.test/ubuntu"
		cfg.Proxy = config.Proxy{HTTP: "http://proxy.test:3128", HTTPS: "http://me:secret@proxy.test", NoProxy: []string{"mirror.test", "10.0.0.0/8"}}
	}).Launch(t.Context(), "a", group)
	if err != nil {
		t.Fatal(err)
	}
	sameYAML(t, `
packages: [jq]
timezone: ""
apt:
  primary: [{arches: [default], uri: "http://mirror.test/ubuntu"}]
  security: mine
  http_proxy: http://proxy.test:3128
  conf: |
    Acquire::http::Proxy::mirror.test "DIRECT";
    Acquire::https::Proxy::mirror.test "DIRECT";
`, program.Read(t, "stdin"))
}

func TestExecRunsOnlyInAGuestThatTakesLogins(t *testing.T) {
	for transcript, want := range map[string]error{
		"transfer/stopped": guest.ErrNotRunning, "transfer/shutting-down": guest.ErrNoAnswer, "missing/transfer": provider.ErrNoSuchVM,
	} {
		program := multipasstest.Replay(t, multipasstest.Recorded(t, transcript))
		_, err := Exec(hostOf(program).config)(t.Context(), config.Host{}, "a", "true")
		if calls := program.Read(t, "calls"); !errors.Is(err, want) || strings.Contains(calls, "exec") {
			t.Errorf("%s: got %v after\n%s", transcript, err, calls)
		}
	}
	answering := multipasstest.Replay(t, multipasstest.Answer{Stdout: "out"})
	if got, err := Exec(hostOf(answering).config)(t.Context(), config.Host{}, "a", "true"); got != "out" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}
