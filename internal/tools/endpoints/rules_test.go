package endpoints

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"
)

func TestRules(t *testing.T) {
	allow := []string{"projectcalico-default-allow"}
	lokomotive := func(iface, kind string) content {
		return content{
			Labels: map[string]string{RuleLabel: iface, "host-endpoint": kind, "nodetype": "worker"},
			Spec:   spec{Node: "n", InterfaceName: iface, Profiles: allow},
		}
	}
	named := func(rule string, s spec) content { return content{Labels: map[string]string{RuleLabel: rule}, Spec: s} }
	for _, test := range []struct {
		name, settings string
		labels         map[string]string
		want           map[string]content
	}{
		{"no rules", "{}", nil, map[string]content{"n-all": byDefault("n", "10.0.0.2")}},
		{"the control plane is no worker", "{preset: lokomotive}", map[string]string{"node-role.kubernetes.io/control-plane": "", "nodetype": "vpn"}, nil},
		{"lokomotive", "{preset: lokomotive}", map[string]string{"nodetype": "vpn"}, map[string]content{
			"n-bond0": lokomotive("bond0", "ingress"), "n-tunl0": lokomotive("tunl0", "tunl"),
			"n-vti1": lokomotive("vti1", "vpn"), "n-vti2": lokomotive("vti2", "vpn"),
		}},
		{"a rule replaces the preset's", "{preset: lokomotive, rules: [{name: bond0, interface: ens3}]}", nil, map[string]content{
			"n-bond0": named("bond0", spec{Node: "n", InterfaceName: "ens3", Profiles: allow}), "n-tunl0": lokomotive("tunl0", "tunl"),
		}},
		{"by address, with no profile", "{rules: [{name: lan, address: true, profiles: []}]}", nil, map[string]content{
			"n-lan": named("lan", spec{Node: "n", ExpectedIPs: []string{"10.0.0.2"}}),
		}},
		{"a selector that does not match", "{rules: [{name: lan, nodeSelector: 'tier in (web,db)'}]}", map[string]string{"tier": "batch"}, nil},
		{"the empty selector takes every node", `{rules: [{name: all, nodeSelector: ""}]}`, map[string]string{"node-role.kubernetes.io/control-plane": ""},
			map[string]content{"n-all": byDefault("n", "10.0.0.2")}},
	} {
		t.Run(test.name, func(t *testing.T) {
			rules, err := newRules(settings(t, test.settings))
			if err != nil {
				t.Fatal(err)
			}
			if err := differ(test.want, rules.endpointsOf(newNode("n", test.labels, "10.0.0.2"))); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestLongNodeNamesGiveValidAndDistinctNames(t *testing.T) {
	seen := map[string]bool{}
	for _, node := range []string{strings.Repeat("a.", 126) + "a", strings.Repeat("a.", 126) + "b", "b" + strings.Repeat("a.", 125) + "a"} {
		name := endpointName(node, "all")
		if problems := validation.IsDNS1123Subdomain(name); len(problems) > 0 || seen[name] {
			t.Errorf("%s is repeated or invalid: %v", name, problems)
		}
		seen[name] = true
	}
}
