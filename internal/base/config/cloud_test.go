package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestZonesDivideAGroup(t *testing.T) {
	cfg := mustParse(t, "nodeGroups: [{name: first}, {name: web, zones: [a, b, c], min: 1, max: 8, standby: {stopped: 2}, labels: {tier: web}}]")
	var got []string
	for _, g := range cfg.NodeGroups[1:] {
		got = append(got, fmt.Sprintln(g.Name, g.Min, g.Max, g.Standby.Stopped, g.Labels["topology.kubernetes.io/zone"], g.Labels["tier"], g.Key("max")))
	}
	expect(t, []string{"web-a 1 3 1 a web nodeGroups[1].max\n", "web-b 0 3 1 b web nodeGroups[1].max\n", "web-c 0 2 0 c web nodeGroups[1].max\n"}, got)
	expect(t, "true", cfg.Autoscaler.Flags.Last(BalanceFlag))
	cfg = mustParse(t, "nodeGroups: [{name: web, zones: [a, b]}]\nautoscaler: {flags: {balance-similar-node-groups: false}}")
	expect(t, "false", cfg.Autoscaler.Flags.Last(BalanceFlag))
}

func TestWhatAGroupCannotBeIsRefused(t *testing.T) {
	for keys, want := range map[string]string{
		"zones: [a, a]":                           `zones[1]: "g-a" is taken`,
		"zones: [A]":                              "cannot be part of a host name",
		"zones: [a, b], max: 1":                   "leaves a zone without a node",
		"resources: {cpu: 1}":                     "is neither an extended resource",
		"resources: {hugepages-2M1: 2Mi}":         "is neither an extended resource",
		"resources: {example.com/gpu: 500m}":      "use a whole amount",
		"resources: {example.com/gpu: 1e999}":     "not a usable quantity",
		"resources: {hugepages-2Mi: 3Mi}":         "not a whole number of pages",
		"reserved: {pods: 1}":                     "cannot be reserved",
		"reserved: {cpu: -1}":                     "out of range",
		"maxPods: 0":                              "out of range",
		"memory: 256Mi":                           "use 512Mi or more",
		"arch: s390x":                             "is for the sandbox",
		"bootTime: 1m":                            "is for the sandbox",
		"join: false, maxPods: 9":                 "cannot reach the kubelet",
		"autoscaling: {maxNodeProvisionTime: 0s}": "too short",
	} {
		cfg, err := Parse([]byte("nodeGroups: [{name: g, "+keys+"}]"), ".")
		if err == nil {
			err = cfg.Verify(CheckGuests)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", keys, err, want)
		}
	}
}

func TestAnOverrideActsAsALineOfTheFile(t *testing.T) {
	const file = "nodeGroups:\n- &a {name: a, max: 3, labels: {x: one}}\n- {<<: *a, name: b}\nautoscaler: {flags: [--scan_interval=5s, --v=2]}"
	cfg, err := mustParse(t, file).With(
		Override{"nodeGroups.b.max", "9"}, Override{"nodeGroups[0].labels[example.com/y]", "1.10"},
		Override{"autoscaler.flags.scan-interval", "7s"}, Override{"autoscaler.flags.startup-taint", "[p, q]"},
	)
	if err != nil {
		t.Fatal(err)
	}
	a, b := cfg.NodeGroups[0], cfg.NodeGroups[1]
	expect(t, []any{3, 9, map[string]string{"x": "one", "example.com/y": "1.10"}, map[string]string{"x": "one"}}, []any{a.Max, b.Max, a.Labels, b.Labels})
	expect(t, Flags{"scan-interval": {"7s"}, "v": {"2"}, "startup-taint": {"p", "q"}}, cfg.Autoscaler.Flags)

	if cfg, err = Default().With(Override{"nodeGroups.small.max", "7"}); err != nil {
		t.Fatal(err)
	}
	want := Default().NodeGroups
	want[0].Max = 7
	expect(t, want, cfg.NodeGroups)

	for override, want := range map[Override]string{
		{"nodeGroups.c.max", "1"}: `no item "c"; it has a, b`, {"nodeGroups.a.mx", "1"}: "unknown key", {"nodeGroups.a.max", "many"}: "not a whole number",
		{"nodeGroups.a.max.x", "1"}: "under a single value", {"", "1"}: "expected a key",
	} {
		if _, err := mustParse(t, file).With(override); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", override, err, want)
		}
	}
}
