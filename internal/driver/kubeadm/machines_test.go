//go:build linux

package kubeadm

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"gopkg.in/yaml.v2"
	corev1 "k8s.io/api/core/v1"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/multipass"
	"multipass-autoscaler/multipass/multipasstest"
	"multipass-autoscaler/provider"
)

var _ provider.Machines = (*Machines)(nil)

func defaultGroup() config.NodeGroup { return config.Default().NodeGroups[0] }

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
		machines := machinesOf(t, multipasstest.Replay(t, multipasstest.Recorded(t, transcript)))
		var err error
		switch {
		case strings.Contains(transcript, "clone"):
			err = machines.Clone(t.Context(), "base", "a")
		case strings.Contains(transcript, "purge"):
			err = machines.Delete(t.Context(), "a")
		default:
			err = machines.Launch(t.Context(), "a", defaultGroup())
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
		err := machinesOf(t, program).Delete(t.Context(), "a")
		if !errors.Is(err, want) || errors.Is(err, provider.ErrNoSuchVM) != errors.Is(want, provider.ErrNoSuchVM) {
			t.Errorf("%s: got %v, want %v", transcript, err, want)
		}
	}
}

func TestALaunchWaitsForTheDaemonsListOfImages(t *testing.T) {
	refusal := multipasstest.Replay(t, multipasstest.Recorded(t, "launch/default-image-offline"))
	program := multipasstest.Script(t, fmt.Sprintf("#!/bin/sh\n[ -e '%s' ] || exec '%s'", refusal.Path("calls"), refusal))
	if err := machinesOf(t, program).Launch(t.Context(), "a", defaultGroup()); err != nil || refusal.Read(t, "calls") == "" {
		t.Errorf("got %v", err)
	}
}

func TestListReadsStrangeStatesAsUnknown(t *testing.T) {
	got, err := machinesOf(t, multipasstest.Replay(t, multipasstest.Recorded(t, "early-stop/list-no-ipv4"))).List(t.Context())
	if diff := cmp.Diff(map[string]provider.Power{"b": provider.PowerUnknown, "base": provider.PowerStopped}, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestBackend(t *testing.T) {
	for daemon, want := range map[string]provider.Backend{
		"1.16.3": {Driver: "qemu", CanClone: true}, "1.14.0": {Driver: "qemu"}, "1.13.1": {}, "": {},
	} {
		program := multipasstest.Script(t, "#!/bin/sh\n[ $1 = get ] && echo qemu || echo '{\"multipass\":\"1\",\"multipassd\":\""+daemon+"\"}'")
		if got, err := machinesOf(t, program).Backend(t.Context()); got != want || (err == nil) != (want.Driver != "") {
			t.Errorf("%q: got %+v, %v", daemon, got, err)
		}
	}
}

func TestResizeSetsOnlyWhatDiffers(t *testing.T) {
	program := multipasstest.Replay(t, multipasstest.Answer{})
	from := config.Shape{CPUs: 2, Memory: config.GiB, Disk: 5 * config.GiB}
	to := config.Shape{CPUs: 2, Memory: config.GiB, Disk: 6 * config.GiB}
	err := machinesOf(t, program).Resize(t.Context(), "a", from, to)
	if calls := program.Read(t, "calls"); calls != "set local.a.disk=6144M\n" || err != nil {
		t.Errorf("ran %q: %v", calls, err)
	}
}

func TestUserData(t *testing.T) {
	program := multipasstest.Replay(t, multipasstest.Answer{})
	group := defaultGroup()
	group.CloudInit = map[string]any{"packages": []any{"jq"}, "apt": map[any]any{"security": "mine"}}
	err := machinesOf(t, program, func(cfg *config.Config) {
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

func TestRecipeFollowsTheDisk(t *testing.T) {
	recipe := func(edit func(*config.Config)) string {
		machines := machinesOf(t, "multipass", edit)
		return machines.Recipe(machines.config.NodeGroups[0])
	}
	base := recipe(func(*config.Config) {})
	for name, test := range map[string]struct {
		edit func(*config.Config)
		same bool
	}{
		"shape":      {func(c *config.Config) { c.NodeGroups[0].Memory *= 2 }, true},
		"labels":     {func(c *config.Config) { c.NodeGroups[0].Labels = map[string]string{"a": "b"} }, true},
		"join args":  {func(c *config.Config) { c.Kubeadm.JoinArgs = []string{"-v=2"} }, true},
		"image":      {func(c *config.Config) { c.NodeGroups[0].Image = "26.04" }, false},
		"cloud-init": {func(c *config.Config) { c.NodeGroups[0].CloudInit = map[string]any{"a": "b"} }, false},
		"no join":    {func(c *config.Config) { c.NodeGroups[0].Join = false }, false},
		"preload":    {func(c *config.Config) { c.PreloadImages = []string{"nginx"} }, false},
		"registry":   {func(c *config.Config) { c.Mirrors.Registries = map[string]string{"docker.io": "http://m.test"} }, false},
		"proxy":      {func(c *config.Config) { c.Proxy.HTTPS = "http://a:b@proxy.test" }, false},
	} {
		if same := recipe(test.edit) == base; same != test.same {
			t.Errorf("%s: same recipe = %v", name, same)
		}
	}
}

func TestInstallSettings(t *testing.T) {
	cfg := config.Default()
	cfg.PreloadImages = []string{"nginx", "docker.io/library/nginx:latest", "ghcr.io/a/b:1"}
	install, err := newInstall(Options{Config: cfg, Version: "v1.35.2+vendor", ImageRepository: "mirror.test/k8s"})
	if err != nil {
		t.Fatal(err)
	}
	got := append([]string{install.Env["VERSION"], install.Env["REPOSITORY"], install.Env["IMAGES_FROM"]}, install.Args...)
	want := []string{"1.35.2", "https://pkgs.k8s.io/core:/stable:/v1.35/deb/", "mirror.test/k8s", "docker.io/library/nginx:latest", "ghcr.io/a/b:1"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	for _, version := range []string{"1.30.9", "", "latest"} {
		if _, err := newInstall(Options{Config: cfg, Version: version}); err == nil {
			t.Errorf("accepted Kubernetes %q", version)
		}
	}
}

func stub(t *testing.T, guest multipasstest.Program, name, body string) {
	t.Helper()
	write(t, guest.Path("bin/"+name), "#!/bin/sh\n"+body+"\n")
	if err := os.Chmod(guest.Path("bin/"+name), 0o700); err != nil {
		t.Fatal(err)
	}
}

func TestFirstBootDecidesForAnImageThatJoinsByItself(t *testing.T) {
	group := defaultGroup()
	group.Join = false
	for status, fails := range map[string]bool{"0": false, "1": true, "2": false} {
		guest := multipasstest.Script(t, localGuest)
		stub(t, guest, "cloud-init", "exit "+status)
		err := machinesOf(t, guest).Install(t.Context(), "a", group)
		if (err != nil) != fails || strings.Contains(guest.Read(t, "calls"), ".install.") {
			t.Errorf("status %s: got %v after\n%s", status, err, guest.Read(t, "calls"))
		}
	}
}

func TestClockIsSetOnlyWhenItIsOff(t *testing.T) {
	for behind, wantSet := range map[int]bool{0: false, -300: false, 60: true, -7200: true} {
		runner, guest := newGuest(t)
		stub(t, guest, "date", `echo "$*" >"$0.args"`)
		hostTime, err := runner.Run(t.Context(), "a", Script{
			Name: "clock", Body: fmt.Sprintf(`HOST_TIME=$((EPOCHSECONDS + %d)); set_clock; echo "$HOST_TIME"`, behind),
		})
		if args := guest.Read(t, "bin/date.args"); err != nil || (args == "--set @"+string(hostTime)) != wantSet {
			t.Errorf("%d s behind: ran date %q: %v", behind, args, err)
		}
	}
}

func TestJoinConfiguration(t *testing.T) {
	node := provider.Registration{
		ProviderID: "multipass://dev/small/1",
		Labels:     map[string]string{"b": "true", "a": ""},
		Taints:     []corev1.Taint{{Key: "k", Value: "1.30", Effect: corev1.TaintEffectNoSchedule}},
	}
	invitation := provider.Invitation{Endpoint: "api.test:6443", Token: token, CACertHashes: []string{"sha256:00"}}
	cfg := config.Default()
	cfg.Multipass.Timeouts.Launch *= 2
	cfg.Kubeadm = config.Kubeadm{KubeletArgs: map[string]string{"max-pods": "20"}, Patches: map[string]string{"kubeletconfiguration.yaml": "{}"}}
	got, err := json.Marshal(joinConfiguration("a", node, invitation, cfg))
	if err != nil {
		t.Fatal(err)
	}
	sameYAML(t, `
apiVersion: kubeadm.k8s.io/v1beta4
kind: JoinConfiguration
discovery:
  bootstrapToken: {apiServerEndpoint: "api.test:6443", token: `+token+`, caCertHashes: ["sha256:00"]}
nodeRegistration:
  name: a
  criSocket: unix:///run/containerd/containerd.sock
  taints: [{key: k, value: "1.30", effect: NoSchedule}]
  kubeletExtraArgs:
  - {name: max-pods, value: "20"}
  - {name: provider-id, value: "multipass://dev/small/1"}
  - {name: node-labels, value: "a=,b=true"}
patches: {directory: patches}
timeouts: {discovery: 2m0s, kubernetesAPICall: 2m0s, kubeletHealthCheck: 6m0s, tlsBootstrap: 10m0s}
`, string(got))
}
