//go:build unix

package sandbox

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/testbed"
)

func sample(t *testing.T, name string) string {
	t.Helper()
	return sampleAt(t, filepath.Join("testdata", name))
}

func sampleAt(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must.Succeed(t, err)
	return string(text)
}

func writeFile(t testing.TB, cli *testbed.CLI, name, text string) string {
	t.Helper()
	path := filepath.Join(cli.Dir, name)
	must.Succeed(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must.Succeed(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// roomy keeps the size of this machine out of a check.
const roomy = "\nbudget: {memory: 16Gi, disk: 1Ti}\n"

func TestConfigCheckReadsWhatIsWritten(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{
		"merge-list":            `"cpus":4,"disk":"10Gi","image":"24.04","join":true,"max":5,"memory":"2Gi","min":0,"name":"c"`,
		"merge-one-line":        `"max":3,"memory":"2Gi","min":0,"name":"b"`,
		"runcmd-octal":          `[["chmod","0755","/opt/x"],["echo","yes","007"]]`,
		"cloudinit-binary":      `"encoding":"gzip"`,
		"cloudinit-mounts":      `"size=256m","0","0"]`,
		"cloudinit-number-keys": `"0":"snapinstallyq"`,
		"autoscaling-zero":      `{"scaleDownUnneededTime":"0s","scaleDownUtilizationThreshold":0}`,
	} {
		t.Run(name, func(t *testing.T) {
			text := sample(t, "config/"+name+".yaml") + roomy
			for _, saved := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
				must.Succeed(t, contains(strings.Join(strings.Fields(newCLI(t, saved).Run(t, "config", "check", "-o", "json")), ""), want))
			}
		})
	}
}

func TestConfigCheckRefusesWhatUpWould(t *testing.T) {
	t.Parallel()
	cases := map[string]string{
		"preloadImages: [Nginx]":                                                                                   "must be lowercase",
		"manifests: [absent.yaml]":                                                                                 "manifests[0]",
		"image: https://me:pw@example.test/a.img":                                                                  "would show on a command line",
		"autoscaler: {flags: {cloud-provider: aws}}":                                                               "leads the autoscaler to this provider",
		"autoscaler: {flags: {startup-taint_1: a}}":                                                                "write a list",
		"autoscaler: {flags: {expander: }}":                                                                        "has no value",
		"autoscaler: {flags: {scan-intervall: 2s}}":                                                                `did you mean "scan-interval"`,
		"autoscaler: {flags: {scan-interval: 2}}":                                                                  "such as 90s",
		"kubeadm: {kubeletArgs: {reserved-cpus: 0-1}}":                                                             "leave no CPU",
		"kubeadm: {kubeletArgs: {kube-reserved: cpu=1e-99999999}}":                                                 "the limit is",
		"autoscaler: {flags: {cloud_provider: aws}}":                                                               "leads the autoscaler to this provider",
		"autoscaler: {flags: {max-empty-bulk-delete: 2}}":                                                          "1.31 to 1.32",
		"autoscaler: {flags: {expander: cheapest}}":                                                                "least-waste",
		"proxy: {http: 'http://bob:1234#pass@proxy.test:3128'}":                                                    "%23",
		"nodeGroups: [{name: a, cloudInit: {runcmd: [echo a: b]}}]":                                                "in quotes",
		"kubeadm: {joinArgs: [--skip-token-print]}":                                                                "cannot take",
		"kubeadm: {config: '{apiVersion: kubelet.config.k8s.io/v1beta1, kind: KubeletConfiguration, maxPodz: 5}'}": "maxPodz",
		"kubeadm: {config: '{apiVersion: kubeadm.k8s.io/v1beta4, kind: ClusterConfiguration, networking: {podSubnet: 10.5.0.0/26}}'}": "too small",
		"kubeadm: {joinArgs: [--cri-socket=/a]}": "beside its configuration file",
		"kubeadm: {config: '{apiVersion: kubeadm.k8s.io/v1beta4, kind: ClusterConfiguration, networking: {podSubnett: a}}'}": `did you mean "podSubnet"`,
	}
	for name, want := range map[string]string{
		"ancestor.json":              "format of kubernetes-multipass-autoscaler",
		"cloudinit-reboot.yaml":      "package_reboot_if_required",
		"config-check-misses.yaml":   "sets controlPlaneEndpoint itself",
		"kubeadm-args-mix.yaml":      "--pod-network-cidr",
		"kubeadm-join-document.yaml": "no node would read",
		"kubeadm-late-ranges.yaml":   "write one IPv4 range",
		"kubeadm-v1beta3.yaml":       "kubeadm config migrate",
		"windows-path-mangled.yaml":  "backslash",
		"windows-path-rejected.yaml": "backslash",
	} {
		cases[sample(t, "config/"+name)] = want
	}
	for text, want := range cases {
		t.Run(want, func(t *testing.T) {
			cli := newCLI(t, text)
			refuses(t, cli, want, "config", "check")
			refuses(t, cli, want, "up")
			if _, err := os.Stat(cli.StateDir); err == nil {
				t.Error("up has made the state directory")
			}
		})
	}
}

func TestAFileForTheSandboxAloneCanBeChecked(t *testing.T) {
	t.Parallel()
	cli := newCLI(t, generalPool+"\nkubeadm: {initArgs: [--pod-network-cidr=10.50.0.0/16]}\n")
	refuses(t, cli, "--for sandbox", "config", "check")
	cli.Run(t, "config", "check", "--for", "sandbox")
}

func TestConfigCheckPrintsNoSecret(t *testing.T) {
	t.Parallel()
	cli := newCLI(t, sample(t, "config/proxy-email-user.yaml")+roomy+`manifests: ["https://example.test/a.yaml?token=SECRET1"]
kubeadm:
  config: "{apiVersion: kubeadm.k8s.io/v1beta4, kind: InitConfiguration, certificateKey: SECRET2}"
nodeGroups:
- name: a
  cloudInit:
    password: ab
    users: [{name: me, plain_text_passwd: SECRET3, lock_passwd: false}]
    chpasswd: {list: "me:SECRET4", users: [{name: you, password: SECRET5}]}
    rh_subscription: {username: me, password:SECRET11, passwd:$6$SECRET14, passphrase:two SECRET15}
    apt: {conf: {"https://me:SECRET12@example.test": x}}
    ssh_keys: {ed25519_private: "-----BEGIN OPENSSH PRIVATE KEY-----\nSECRET6\n-----END OPENSSH PRIVATE KEY-----\n"}
    write_files: [{path: /key, content: "-----BEGIN PRIVATE KEY-----\nSECRET7\n-----END PRIVATE KEY-----\n"}]
    runcmd: ["curl -U bob:PROXYPASS example.test", [docker, login, --password, SECRET8-long], "API_TOKEN=SECRET9 run"]
    wireguard: {interfaces: [{name: wg0, content: "[Interface]\nPrivateKey = SECRET10"}]}
- {name: b, cloudInit: {chpasswd: {list: [me: SECRET13]}}}
`)
	for _, format := range []string{"text", "json"} {
		printed := cli.Run(t, "config", "check", "-o", format)
		if strings.Contains(printed, "SECRET") || strings.Contains(printed, "PROXYPASS") || strings.Contains(printed, " ab\n") || !strings.Contains(printed, "proxy.example.test") {
			t.Errorf("it has printed:\n%s", printed)
		}
	}
}

func TestTheDefaultBudgetLimitsTheDisk(t *testing.T) {
	t.Parallel()
	// On a small disk the check fails, which shows the limit too.
	printed, err := newCLI(t, "").Try(t, "config", "check", "-o", "json")
	var resolved struct{ Budget struct{ Disk string } }
	must.Succeed(t, json.Unmarshal([]byte(printed), &resolved))
	if resolved.Budget.Disk == "" && !strings.Contains(fmt.Sprint(err), "of disk") {
		t.Errorf("got %s, %v", printed, err)
	}
}

func TestTheAutoscalersRoleFollowsItsFlags(t *testing.T) {
	t.Parallel()
	manifests := newCLI(t, sample(t, "config/status-configmap-rbac.yaml")).Run(t, "manifests")
	must.Succeed(t, contains(manifests, "resourceNames:\n  - lab-status\n"))
}

func TestInputPastALimitIsRefusedInLittleMemory(t *testing.T) {
	t.Parallel()
	numbered := func(format string, count int) string {
		var text strings.Builder
		for i := range count {
			fmt.Fprintf(&text, format, i)
		}
		return text.String()
	}
	bomb := "a: &a " + strings.Repeat("x", 100_000) + ", b: [" + strings.Repeat("*a, ", 900) + "]"
	config, scenario := []string{"config", "check", "input.yaml"}, []string{"scenario", "run", "input.yaml"}
	for name, test := range map[string]struct {
		args       []string
		text, want string
	}{
		"aliases":             {config, "nodeGroups: [{name: a, cloudInit: {" + bomb + "}}]", "limit"},
		"a list in cloudInit": {config, "nodeGroups: [{name: a, cloudInit: {packages: [" + numbered("p%d,", 100_000) + "]}}]", "the limit is 1000"},
		"values in cloudInit": {config, "nodeGroups: [{name: a, cloudInit: {a: [" + strings.Repeat("["+numbered("%d,", 1000)+"],", 100) + "]}}]", "the limit is 20000"},
		"merges":              {scenario, strings.Repeat("{<<: ", 60) + "{" + numbered("k%d: 1,", 100_000) + strings.Repeat("}", 61), "the limit is 1000"},
		"tiny values":         {scenario, "steps: [" + strings.Repeat("a,", 2_000_000) + "]", "the limit is"},
		"a quantity":          {scenario, sample(t, "quantity-spins.yaml"), "the limit is"},
		"keys":                {scenario, "steps: [wait 1s]\n" + numbered("k%d: 1\n", 100_000), "the limit is 1000"},
		"errors in steps":     {scenario, "steps:\n" + numbered("- nonsense %d\n", 100_000), "and 99980 more"},
		"a manifest":          {scenario, "steps: [create 1 instance of bomb.yaml]", "limit"},
	} {
		t.Run(name, func(t *testing.T) {
			cli := newCLI(t, "")
			writeFile(t, cli, "input.yaml", test.text)
			writeFile(t, cli, "bomb.yaml", "{apiVersion: v1, kind: ConfigMap, data: {"+bomb+"}}")
			peakKiB, err := runMeasured(t, cli.Command(timeLimit(t), test.args...))
			if text := fmt.Sprint(err); !strings.Contains(text, test.want) || len(text) > 20_000 {
				t.Errorf("got %.500s", text)
			}
			if runtime.GOOS == "linux" && peakKiB > 200<<10 {
				t.Errorf("it took %d MiB", peakKiB>>10)
			}
		})
	}
}

func TestAFailureIsJSONToo(t *testing.T) {
	t.Parallel()
	for _, line := range []string{"status -o json", "scale small --output=json", "down --nonsense -o json", "flame -p a -s 0 --report json"} {
		stdout, _ := newCLI(t, "").Command(t.Context(), strings.Fields(line)...).Output()
		var failure struct {
			Error    string
			ExitCode int
		}
		if err := json.Unmarshal(stdout, &failure); err != nil || failure.Error == "" || failure.ExitCode == 0 {
			t.Errorf("%s printed %q", line, stdout)
		}
	}
}
