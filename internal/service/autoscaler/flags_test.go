package autoscaler

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"multipass-autoscaler/internal/base/config"
)

func TestArgs(t *testing.T) {
	for _, test := range []struct {
		name        string
		launch      time.Duration
		extra, user config.Flags
		want        string
	}{
		{name: "the provision time outlasts our deadline", launch: 20 * time.Minute, want: "--max-node-provision-time=21m0s"},
		{name: "and the autoscaler's cache", launch: time.Minute, want: "--max-node-provision-time=5m0s"},
		{name: "extra flags replace ours", extra: config.Flags{"scan-interval": {"3s"}}, want: "--scan-interval=3s"},
		{name: "the user's replace those", extra: config.Flags{"v": {"1"}}, user: config.Flags{"v": {"4"}}, want: "--v=4"},
		{name: "a list repeats a flag", user: config.Flags{"startup-taint": {"a", "b"}}, want: "--startup-taint=a"},
		{name: "a bare flag is turned on", user: config.Flags{"force-ds": nil}, want: "--force-ds=true"},
		{name: "our labels stay ignored", user: config.Flags{"balancing-ignore-label": {"a"}}, want: "--balancing-ignore-label=multipass-autoscaler.io/group"},
	} {
		t.Run(test.name, func(t *testing.T) {
			cfg := &config.Config{Autoscaler: config.Autoscaler{Flags: test.user}}
			cfg.Multipass.Timeouts.Launch = test.launch
			if got := Args(cfg, "cloud-config.yaml", test.extra); !slices.Contains(got, test.want) {
				t.Errorf("%q lacks %s", got, test.want)
			}
		})
	}
}

func TestTheFlagsOfARealAutoscalerAreKnown(t *testing.T) {
	program := os.Getenv("CLUSTER_AUTOSCALER")
	if program == "" {
		t.Skip("$CLUSTER_AUTOSCALER names no program to compare with")
	}
	help, _ := exec.CommandContext(t.Context(), program, "--help").CombinedOutput()
	flags := regexp.MustCompile(`(?m)^ +(?:-\w, )?--([a-z-]+) `).FindAllSubmatch(help, -1)
	for _, flag := range flags {
		if name := string(flag[1]); flagKinds()[name] == "" && checkFlag(name, nil) == nil {
			t.Errorf("--%s is missing", name)
		}
	}
	if len(flags) < 100 {
		t.Errorf("its help has only %d flags", len(flags))
	}
}

func TestStalls(t *testing.T) {
	for status, want := range map[string]string{
		"clusterWide: {health: {status: Healthy}}":                                                                    "[]",
		"Cluster-autoscaler status at 12:00:\nCluster-wide:\n  Health: a: b":                                          "[]",
		"clusterWide: {health: {status: Unhealthy, nodeCounts: {registered: {total: 5, unready: {total: 4}}}}}":       "stopped scaling, as 4 of 5 nodes",
		"nodeGroups: [{name: spot, scaleUp: {status: Backoff, backoffInfo: {errorMessage: no capacity}}}, {name: b}]": "group spot in back-off, and adds no node to it for now: no capacity]",
	} {
		if got := fmt.Sprint(Stalls(map[string]string{"status": status})); !strings.Contains(got, want) {
			t.Errorf("%s: got %s", status, got)
		}
	}
}
