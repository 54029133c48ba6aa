package config

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"multipass-autoscaler/internal/base/secret"
	"multipass-autoscaler/internal/base/yamlfile"
)

func mustParse(t *testing.T, text string) *Config {
	t.Helper()
	cfg, err := Parse([]byte(text), ".")
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func mustRead(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func expect(t *testing.T, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.IgnoreTypes(Source{})); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAnEmptyFileAndTheStarterMeanTheDefaults(t *testing.T) {
	for _, text := range []string{"", "# nothing\n", "---\n", "nodeGroups:\nbudget:\n", starter} {
		expect(t, Default(), mustParse(t, text))
	}
}

func TestTheStartersSuggestionsAreValid(t *testing.T) {
	_, body, _ := strings.Cut(starter, "\n\n")
	cfg := mustParse(t, strings.NewReplacer("\n# ", "\n", "\n  # ", "\n  ").Replace(body))
	expect(t, 12*GiB, cfg.Budget.Memory)
	expect(t, 1, len(cfg.NodeGroups[0].Mounts))
}

func TestWriteStarterNeverReplacesAFile(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile(DefaultFile, []byte("cluster: mine"), 0o600); err != nil {
		t.Fatal(err)
	}
	wantError(t, WriteStarter(DefaultFile), "exists already")
	cfg, err := Load(DefaultFile)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "mine", cfg.Cluster)
}

func TestANamedFileMustExist(t *testing.T) {
	_, err := Load(filepath.Join(t.TempDir(), "absent.yaml"))
	wantError(t, err, "config init")
}

func TestAGroupNeedsOnlyAName(t *testing.T) {
	expect(t, []NodeGroup{{Name: "a", Max: 5, Shape: Shape{2, 2 * GiB, 10 * GiB}, Image: "22.04", Join: true}},
		mustParse(t, "image: 22.04\nnodeGroups: [{name: a}]").NodeGroups)
	expect(t, "22.04", mustParse(t, "image: 22.04").NodeGroups[0].Image)
}

func TestValuesAreRead(t *testing.T) {
	cfg := mustParse(t, mustRead(t, "testdata/every-key.yaml"))
	expect(t, NodeGroup{
		Name: "batch", Min: 1, Max: 1000, Shape: Shape{4, 1536 * MiB, 20 * GiB}, Image: "22.04", Join: true,
		Labels:       map[string]string{"tier": "batch", "node-role.kubernetes.io/worker": ""},
		Taints:       Taints{{Key: "dedicated", Value: "batch", Effect: "NoSchedule"}, {Key: "example.com/spot", Effect: "NoExecute"}},
		PricePerHour: 0.02,
		Standby:      Standby{Running: 1, Suspended: 3, Stopped: 2, Asleep: 4},
		Mounts:       map[string]string{filepath.Join(filepath.Dir(cfg.Kubeconfig), `it's "$HOME"`): "/my src"},
		CloudInit: CloudInit{
			"package_update": false,
			"runcmd":         []any{[]any{"echo", "y", "1.30", "5"}},
			"write_files":    []any{map[any]any{"path": "/etc/motd", "permissions": "644", "content": "one\n$two\n"}},
		},
		Autoscaling: &Autoscaling{ScaleDownUtilizationThreshold: new(0.4), ScaleDownUnneededTime: new(90 * time.Second), ScaleDownUnreadyTime: new(time.Hour)},
	}, cfg.NodeGroups[0])
	expect(t, Timeouts{Launch: 20 * time.Minute, Command: 30 * time.Second}, cfg.Multipass.Timeouts)
	expect(t, false, cfg.NodeGroups[1].Join)
}

func TestAFileAsPeopleSaveItMeansWhatTheCleanOneMeans(t *testing.T) {
	const clean = `kubernetesVersion: "1.40"
image: "24.10"
nodeGroups:
- name: "1"
  max: 10
  join: true
  memory: 4Gi
  labels: {gpu: "true", version: "1.30", zone: "007", role: "", "on": "no"}
kubeadm:
  config: |
    kind: KubeProxyConfiguration
    mode: ipvs
autoscaler: {flags: {startup-taint: [a, b], force-ds: }}
`
	wide, err := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+clean)))
	if err != nil {
		t.Fatal(err)
	}
	variants := map[string]string{
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"byte order mark":  "\ufeff" + clean,
		"UTF-16":           string(wide),
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"pasted arguments": strings.Replace(clean, "{startup-taint: [a, b], force-ds: }", "[--startup-taint=a, --force-ds, --startup-taint=b]", 1),
		"no quotes":        strings.ReplaceAll(clean, `"`, ""),
		"document markers": "---\n" + clean + "---\n",
		"quoted number":    strings.Replace(clean, "max: 10", `max: "10"`, 1),
		"leading zero":     strings.Replace(clean, "max: 10", "max: 010", 1),
		"yes":              strings.Replace(clean, "join: true", "join: Yes", 1),
		"version with a v": strings.Replace(clean, `"1.40"`, "v1.40", 1),
	}
	for _, size := range []string{"4G", "4g", "4GB", "4GiB", "4 GB", "4096M", "4096Mi", "4.0G", "4194304K"} {
		variants[size] = strings.Replace(clean, "4Gi", size, 1)
	}
	for name, text := range variants {
		t.Run(name, func(t *testing.T) { expect(t, mustParse(t, clean), mustParse(t, text)) })
	}
}

func TestALongerLaunchStretchesEveryWait(t *testing.T) {
	for text, want := range map[string]string{
		"launch: 45m":              "[1m30s 9m0s 15m0s 6m0s]",
		"launch: 45m, command: 5s": "[1m30s 9m0s 15m0s 5s]",
		"launch: 1m":               "[30s 3m0s 5m0s 2m0s]",
	} {
		waits := mustParse(t, "multipass: {timeouts: {"+text+"}}").Multipass.Timeouts
		expect(t, want, fmt.Sprint([]time.Duration{waits.Answer(), waits.Step(), waits.Boot(), waits.Command}))
	}
}

func TestKubeProxyCanBePatchedFromKubernetes137(t *testing.T) {
	mustParse(t, `{kubernetesVersion: "1.37", kubeadm: {patches: {kubeproxydaemonset.yaml: "{}"}}}`)
}

func TestAGroupsOwnKeysOverrideMergedOnesWhereverTheyStand(t *testing.T) {
	expect(t, mustParse(t, "nodeGroups: [{name: a, cpus: 3, max: 9}, {name: b, cpus: 4, max: 9}]"), mustParse(t, `
nodeGroups:
- &a
  name: a
  cpus: 3
  max: 9
- name: b
  <<: *a
  cpus: 4
`))
}

func TestPathsResolveAgainstHomeAndTheFile(t *testing.T) {
	home, dir := t.TempDir(), t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	path := filepath.Join(dir, "cluster.yaml")
	err := os.WriteFile(path, []byte(`
kubeconfig: ~/.kube/dev
listen: unix:run/socket
manifests: [~app.yaml, "https://example.com/a.yaml"]
multipass: {command: ./multipass}
nodeGroups: [{name: a, mounts: {"~": /home/me, .: /src}}]
`), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	cfg, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, filepath.Join(home, ".kube", "dev"), cfg.Kubeconfig)
	expect(t, "unix:"+filepath.Join(dir, "run", "socket"), cfg.Listen)
	expect(t, []string{filepath.Join(dir, "~app.yaml"), "https://example.com/a.yaml"}, cfg.Manifests)
	expect(t, filepath.Join(dir, "multipass"), cfg.Multipass.Command)
	expect(t, map[string]string{home: "/home/me", dir: "/src"}, cfg.NodeGroups[0].Mounts)
}

func TestSizesAreExactInTextAndInJSON(t *testing.T) {
	for size, text := range map[Size]string{0: "0B", GiB + 1: "1073741825B", 3 * KiB: "3Ki", 1536 * MiB: "1536Mi", 2 * GiB: "2Gi", maxSize: "1024Ti"} {
		expect(t, text, size.String())
		if parsed, err := parseSize(text); parsed != size {
			t.Errorf("%s is read as %d, %v", text, parsed, err)
		}
		var shape Shape
		data, _ := json.Marshal(Shape{Memory: size})
		if err := json.Unmarshal(data, &shape); shape.Memory != size {
			t.Errorf("%s is read as %v, %v", data, shape, err)
		}
	}
}

func TestPrintingHidesPasswords(t *testing.T) {
	printed, err := mustParse(t, "proxy: {http: 'http://me:se@cret@proxy:3128'}").YAML()
	if !strings.Contains(string(printed), "http://me:xxxxx@proxy:3128") {
		t.Errorf("got %s, %v", printed, err)
	}
}

func TestCloudInitArrivesAsCloudInitWouldReadIt(t *testing.T) {
	cfg := mustParse(t, `nodeGroups: [{name: a, cloudInit: {
  bootcmd: [[chmod, 0755, yes]], ssh_pwauth: no, locale: y, write_files: [{permissions: 0644}], snap: {commands: {00: a, 1: b}}}}]`)
	expect(t, CloudInit{
		"bootcmd": []any{[]any{"chmod", "0755", "yes"}}, "ssh_pwauth": false, "locale": "y",
		"write_files": []any{map[any]any{"permissions": 0o644}}, "snap": map[any]any{"commands": map[any]any{0: "a", 1: "b"}},
	}, cfg.NodeGroups[0].CloudInit)
}

func TestWarnings(t *testing.T) {
	cfg := mustParse(t, `
kubeconfig: testdata/absent
manifests: [testdata/every-key.yaml, "https://example.com/a.yaml"]
budget: {memory: 4Gi}
endpoints: {sidecar: true}
autoscaler: {deploy: false}
nodeGroups: [{name: fits, min: 2}, {name: large, min: 3, mounts: {testdata: /a, absent: /b}}]`)
	var keys []string
	for _, warning := range cfg.Warnings() {
		key, _, _ := strings.Cut(warning, ":")
		keys = append(keys, key)
	}
	expect(t, []string{"manifests", "nodeGroups[1].mounts", "nodeGroups[1]", "endpoints.sidecar"}, keys)
}

// FuzzParse checks that no input panics, and that whatever is accepted is printed as a file that means the same.
func FuzzParse(f *testing.F) {
	f.Add(starter)
	f.Add(mustRead(f, "testdata/every-key.yaml"))
	f.Add(mustRead(f, "testdata/many-problems.yaml"))
	f.Add("autoscaler: {flags: {a__b: c}}")
	f.Add("nodeGroups: [{name: a, cloudInit: {'<<': b}}]")
	f.Add("nodeGroups: [{name: a, taints: ['a:NoSchedule'], cloudInit: {password: NoSchedule}}]")
	f.Add("nodeGroups:\n- &a {name: a, cloudInit: {a: [~, 'null', {b: !!binary aGk=}]}}\n- {<<: *a, name: b}")
	f.Fuzz(func(t *testing.T, text string) {
		cfg, err := Parse([]byte(text), ".")
		if err != nil {
			return
		}
		printed, err := cfg.YAML()
		if err != nil {
			t.Fatal(err)
		}
		// A secret is masked wherever it shows, and defaults and aliases are written out.
		if _, err := parseDocument(printed); strings.Contains(string(printed), secret.Mask) || errors.Is(err, errFileTooLarge) || errors.Is(err, yamlfile.ErrTooLarge) {
			return
		}
		again, err := mustParse(t, string(printed)).YAML()
		if err != nil {
			t.Fatal(err)
		}
		expect(t, string(printed), string(again))
	})
}
