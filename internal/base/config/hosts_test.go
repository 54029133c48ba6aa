package config

import (
	"fmt"
	"strings"
	"testing"

	"multipass-autoscaler/test/must"
)

func TestMistakesInHosts(t *testing.T) {
	const both = "hosts: [{name: here, network: eth0}, {name: attic, ssh: me@attic.lan, network: br0}]\n"
	for text, want := range map[string]string{
		"hosts: [{name: a, network: x}, {name: b, network: x}]":                             "hosts[1]: has no ssh",
		"hosts: [{name: a, network: x}, {name: a, ssh: b, network: x}]":                     `hosts[1].name: "a" is taken`,
		"hosts: [{name: a, ssh: b, network: x}, {name: b, ssh: b, network: x}]":             "hosts[1].ssh: is that of hosts[0] too",
		"hosts: [{name: a}, {name: b, ssh: b, network: x}]":                                 "hosts[0].network: is required",
		"hosts: [{name: a, ssh: -oProxyCommand=x, network: x}]":                             "hosts[0].ssh: is not a destination",
		"hosts: [{name: a, ssh: 'me@b -p 22', network: x}]":                                 "hosts[0].ssh: is not a destination",
		"hosts: [{name: a, ssh: 'me@b:22', network: x}]":                                    "hosts[0].ssh: is not a destination",
		"hosts: [{name: a, network: 'x,mode=manual'}]":                                      "hosts[0].network: \"x,mode=manual\" is not a network",
		"hosts: [{name: a, command: x}]":                                                    "use multipass.command",
		"hosts: [{name: a, budget: {memory: 0Gi}}]":                                         "hosts[0].budget.memory: is zero",
		"hosts: [{name: a, budget: {memory: 2Gi}}]\nbudget: {cpus: 2}":                      "keep one of the two",
		"hosts: [{name: a, ssh: a, network: x}]\nbudget: {cpus: 2}":                         "give each host its own",
		"hosts: [{name: a, ssh: a, network: x}]\nnodeGroups: [{name: g, mounts: {/a: /a}}]": "add a host with no ssh",
		"nodeGroups: [{name: g, hosts: [attic]}]":                                           "list it under the key hosts",
		both + "nodeGroups: [{name: g, hosts: [atic]}]":                                     `did you mean "attic"?`,
		both + "nodeGroups: [{name: g, hosts: []}]":                                         "nodeGroups[0].hosts: is empty",
		both + "nodeGroups: [{name: g, hosts: [attic], mounts: {/a: /a}}]":                  "cannot have the group's mounts",
		both + "nodeGroups: [{name: g, standby: {suspended: 1}}]":                           "nodeGroups[0].standby.suspended: would wake",
		both + "nodeGroups: [{name: g, join: false}]":                                       "nodeGroups[0].join: is false",
		both + "kubeadm: {kubeletArgs: {node-ip: 10.0.0.1}}":                                "node-ip: is set for each node",
	} {
		if _, err := Parse([]byte(text), "."); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "problems:") {
			t.Errorf("%s: got %v, want one problem with %q", text, err, want)
		}
	}
}

func TestEveryFormOfADestinationIsTaken(t *testing.T) {
	for _, destination := range []string{"attic", "me@attic.lan", "me@example.com@10.0.0.2", "ssh://me@attic:2222", "ssh://[fd00::2]:22", "me@fd00::2"} {
		if _, err := Parse(fmt.Appendf(nil, "hosts: [{name: a, network: Ethernet 2, ssh: %q}]", destination), "."); err != nil {
			t.Error(err)
		}
	}
}

func TestTheOwnHostsBudgetIsTheBudget(t *testing.T) {
	cfg, err := Parse([]byte("hosts: [{name: here, budget: {memory: 6Gi}}]"), ".")
	must.Succeed(t, err)
	if cfg.Budget.Memory != 6*GiB || cfg.AllHosts()[0].Budget != cfg.Budget || !cfg.Source.Sets("budget.memory") || cfg.Source.Sets("budget.disk") {
		t.Errorf("got %+v", cfg)
	}
	printed, err := cfg.YAML()
	must.Succeed(t, err)
	_, err = Parse(printed, ".")
	must.Succeed(t, err)
}
