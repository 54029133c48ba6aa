package config

import (
	"fmt"
	"strings"
	"testing"
)

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got error: %v\nwant one with: %s", err, part)
	}
}

func TestEveryProblemIsReportedAtOnce(t *testing.T) {
	_, err := Parse([]byte(mustRead(t, "testdata/many-problems.yaml")), ".")
	expect(t, mustRead(t, "testdata/many-problems.txt"), fmt.Sprintln(err))
}

func TestEachMistakeIsOneProblemUnderItsKey(t *testing.T) {
	group := func(keys string) string { return "nodeGroups: [{name: a, " + keys + "}]" }
	rule := func(keys string) string { return "endpoints: {rules: [{name: a, " + keys + "}]}" }
	for text, want := range map[string]string{
		"[a, b]":                                           "the file: is a list; write a mapping",
		"cluster: a\n---\ncluster: b":                      "line 3: a second YAML document starts",
		"budget:\n\tmemory: 2G":                            "not valid YAML: line 2",
		"# caf\xe9\ncluster: a":                            "save the file as UTF-8",
		"cluster: *hunter2":                                "line 1: an alias has no anchor",
		"budget: {<<: 1}":                                  "merges what is no mapping",
		"autoscaler: {flags: [./cluster-autoscaler]}":      "is not a flag",
		"cluster: &a [*a]":                                 "contains itself",
		"nodegroups: []":                                   `did you mean "nodeGroups"?`,
		"node_groups: []":                                  `did you mean "nodeGroups"?`,
		"zebra: 1":                                         "zebra: unknown key; the keys here are cluster, ",
		"cluster:":                                         "cluster: has no value",
		"cluster: 1st":                                     `cluster: "1st" cannot start a host name`,
		"cluster: " + strings.Repeat("a", 70):              "use at most 38 lower-case",
		"cluster: {a: b}":                                  "cluster: is a mapping; write a single value",
		"kubernetesVersion: 1.30":                          `kubernetesVersion: "1.30" is not supported; use 1.31 or newer`,
		"image: --help":                                    `image: "--help" is not an image`,
		"listen: 8086":                                     `listen: "8086" is not an address`,
		"listen: 'unix:'":                                  `listen: "unix:" is not an address`,
		"metrics: {listen: 'localhost:99999'}":             "metrics.listen: ",
		"advertiseAddress: http://a":                       "advertiseAddress: ",
		"budget: {cpus: -1}":                               "budget.cpus: -1 is negative",
		"budget: {memory: 0Gi}":                            "budget.memory: is zero",
		"budget: {cpus: 0}":                                "budget.cpus: is zero",
		"budget: {disk: 99999999T}":                        "is too large; the limit is 1024Ti",
		"controlPlane: {cpus: 1}":                          "controlPlane.cpus: 1 is out of range; use 2 to",
		"cni: flanel":                                      `did you mean "flannel"? use flannel or none`,
		"multipass: {timeouts: {launch: 600}}":             `multipass.timeouts.launch: "600" is not a duration`,
		"multipass: {timeouts: {command: 0s}}":             "is too short; use 1s or more",
		"multipass: {parallelism: 0}":                      "multipass.parallelism: 0 is out of range",
		"multipass: {clone: maybe}":                        "use true or false",
		"autoscaler: {flags: {--v: 4}}":                    "without the leading dashes",
		"preloadImages: nginx":                             `preloadImages: is "nginx"; write a list`,
		"preloadImages: ['a; b']":                          "preloadImages[0]: ",
		"manifests: [~]":                                   "manifests[0]: is empty",
		"mirrors: {ubuntu: 'http://me:pw@a.b'}":            "mirrors.ubuntu: holds a user or password",
		"mirrors: {kubernetes: 'http://t@a.b'}":            "mirrors.kubernetes: holds a user or password",
		"mirrors: {registries: {a: 'http://t@b'}}":         "mirrors.registries.a: holds a user or password",
		"mirrors: {registries: {docker.io: a.b}}":          `mirrors.registries["docker.io"]: is not a URL`,
		"proxy: {noProxy: ['a,b']}":                        "proxy.noProxy[0]: ",
		"kubeadm: {endpoint: 10.0.0.1}":                    "kubeadm.endpoint: ",
		"kubeadm: {caCertHash: abc}":                       "kubeadm.caCertHash: ",
		"kubeadm: {kubeletArgs: {provider-id: a}}":         "kubeadm.kubeletArgs.provider-id: is set for each node",
		"kubeadm: {patches: {kubeproxydaemonset.yaml: a}}": "needs a kubernetesVersion of 1.37",
		"kubeadm: {patches: {../etcd.yaml: a}}":            "is not a name that kubeadm reads",
		"kubeadm: {config: 'a: ['}":                        "kubeadm.config: ",
		"nodeGroups: []":                                   "nodeGroups: is empty; add a group",
		"nodeGroups: [{}]":                                 "nodeGroups[0].name: is required",
		"nodeGroups: [small]":                              `nodeGroups[0]: is "small"; write a mapping`,
		"nodeGroups: [{name: template}]":                   `"template" is taken by the template VM`,
		"nodeGroups: [{name: control-plane}]":              `"control-plane" is taken`,
		"nodeGroups: [{name: a}, {name: a}]":               `nodeGroups[1].name: "a" is taken by nodeGroups[0]`,

		group("maxSize: 3"):                                       `did you mean "max"?`,
		group("min: 6"):                                           "min: 6 is above max; use 0 to 5",
		group("min: 6, max: many"):                                `max: "many" is not a whole number`,
		group("max: 5001"):                                        "max: 5001 is out of range; use 0 to 5000",
		group("cpus: 1.5"):                                        `cpus: "1.5" is not a whole number`,
		group("memory: 2048"):                                     `memory: "2048" is not a size`,
		group("memory: -2G"):                                      `memory: "-2G" is not a size`,
		group("disk: 10K"):                                        "disk: 10Ki is too little; use 1Mi or more",
		group("pricePerHour: NaN"):                                "is not a number",
		group("labels: {a: b c}"):                                 `labels.a: "b c" is not a valid value`,
		group("labels: {a: 1, a: 2}"):                             "labels.a: is already set",
		group("labels: {kubernetes.io/arch: arm64}"):              "is set by the kubelet",
		group("labels: {multipass-autoscaler.io/group: b}"):       "are reserved",
		group("taints: [a=b]"):                                    "has no effect",
		group("taints: ['a=b:NoSchedule', 'a=c:NoSchedule']"):     "taints[1]: \"a:NoSchedule\" is listed twice",
		group("standby: {stopped: -1}"):                           "standby.stopped: -1 is out of range",
		group("join: false, standby: {running: 1}"):               "cannot be used with join: false",
		group("mounts: {src: src}"):                               "is not a directory in the guest",
		group("mounts: {~: /home/me}"):                            `put "~" in quotes`,
		group("mounts: {a: /a, b: /a/}"):                          "is the target of another mount",
		group("mounts: {a: /a, ./a: /b}"):                         "is mounted twice",
		group("cloudInit: '#cloud-config'"):                       "write a mapping",
		group("cloudInit: {runcmd: [! grep a /b]}"):               "runcmd[0]: starts with !",
		group("cloudInit: {a: [{b: 1, b: 2}]}"):                   "cloudInit.a[0].b: is already set",
		group(`cloudInit: {packages: [[go, "1.30"]]}`):            `cloudInit.packages[0][1]: "1.30" would not reach the guest`,
		group(`cloudInit: {packages: [[go, 1.30]]}`):              `cloudInit.packages[0][1]: "1.30" would not reach the guest`,
		group("autoscaling: {scaleDownUtilizationThreshold: 50}"): "use 0 to 1",

		"endpoints: {preset: locomotive}":                 `did you mean "lokomotive"?`,
		"endpoints: {rules: [{name: a}, {name: a}]}":      "is taken by endpoints.rules[0]",
		rule("nodeSelector: 'a b'"):                       "is not a selector",
		rule("nodeSelector: !gpu "):                       "nodeSelector: starts with !",
		rule("interface: 'eth*'"):                         "is not an interface",
		rule("profiles: [Allow All]"):                     "is not a profile's name",
		rule("labels: {projectcalico.org/created-by: a}"): "makes Calico delete the endpoint",
	} {
		t.Run(text, func(t *testing.T) {
			_, err := Parse([]byte(text), ".")
			wantError(t, err, want)
			if strings.Contains(fmt.Sprint(err), "\n") {
				t.Errorf("more than one problem: %v", err)
			}
		})
	}
}

func TestTheLongestNamesFitAHostName(t *testing.T) {
	cluster, group := strings.Repeat("c", 20), strings.Repeat("g", 31)
	expect(t, 63, len(cluster+"-"+group+"-1234-12345"))
	mustParse(t, fmt.Sprintf("{cluster: %s, nodeGroups: [{name: %s}]}", cluster, group))
	_, err := Parse(fmt.Appendf(nil, "{cluster: %s, nodeGroups: [{name: %sg}]}", cluster, group), ".")
	wantError(t, err, "use at most 31 ")
}

func TestSecretsAreRefusedWithoutBeingRepeated(t *testing.T) {
	const secret = "0123456789abcdef"
	for _, text := range []string{
		"kubeadm: {tokenFile: abcdef.%s}", "kubeadm: {joinArgs: [--token=abcdef.%s]}", "kubeadm: {token: abcdef.%s}",
		"kubeadm: {joinArgs: --token abcdef.%s}", "kubeadm: {token:%s}", "proxy: {http: 'me:%s@proxy'}", "proxy: 'http://me:%s@proxy'",
	} {
		if _, err := Parse(fmt.Appendf(nil, text, secret), "."); err == nil || strings.Contains(err.Error(), secret) {
			t.Errorf("%s gave %v", text, err)
		}
	}
}

func TestLimits(t *testing.T) {
	numbered := func(format string, count int) string {
		var text strings.Builder
		for i := range count {
			fmt.Fprintf(&text, format, i, i+1)
		}
		return text.String()
	}
	const group = "- {name: g%d, max: %d}\n"
	expect(t, MaxGroups, len(mustParse(t, "nodeGroups:\n"+numbered(group, MaxGroups)).NodeGroups))
	for want, text := range map[string]string{
		"larger than the limit of 1Mi":     strings.Repeat("#", int(MaxFileSize)+1),
		"has 101 groups; the limit is 100": "nodeGroups:\n" + numbered(group, MaxGroups+1),
		"the limit is 1000":                "preloadImages:\n" + numbered("- a%d:%d\n", maxItems+1),
		"has 1001 keys":                    "autoscaler:\n flags:\n" + numbered("  a%d: %d\n", maxItems+1),
		"and 50 more":                      numbered("key%d: %d\n", maxProblemsShown+50),
		"nested too deeply":                "nodeGroups: [{name: a, cloudInit: {a: " + strings.Repeat("[", 99) + strings.Repeat("]", 99) + "}}]",
		"its aliases stand for more":       "a0: &a0 [x]\n" + numbered("a%[2]d: &a%[2]d [*a%[1]d, *a%[1]d, *a%[1]d]\n", 30),
	} {
		_, err := Parse([]byte(text), ".")
		wantError(t, err, want)
	}
}
