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

	"github.com/spf13/pflag"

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
		if name := string(flag[1]); knownFlags()[name].kind == "" && checkFlag(name, nil) == nil {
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
		if got := fmt.Sprint(ParseStatus(map[string]string{"status": status}).Stalls()); !strings.Contains(got, want) {
			t.Errorf("%s: got %s", status, got)
		}
	}
}

func TestAFlagIsKnownForItsReleasesAlone(t *testing.T) {
	for _, test := range []struct {
		flag  string
		minor uint
		want  string
	}{
		{"force-ds", 31, ""},
		{"force-ds", NewestKnown, ""},
		{"parallel-drain", 32, "1.31 to 1.31, and this cluster gets 1.32"},
		{"salvo-scale-up", 35, "1.36 to 1.36, and this cluster gets 1.35"},
		{"froce-ds", 35, `did you mean "force-ds"?`},
	} {
		got := ""
		cfg := &config.Config{Autoscaler: config.Autoscaler{Flags: config.Flags{test.flag: nil}}}
		checkFlagNames(cfg, test.minor, func(_, format string, args ...any) { got = fmt.Sprintf(format, args...) })
		if !strings.Contains(got, test.want) || (got == "") != (test.want == "") {
			t.Errorf("%s in 1.%d: got %q, want %q", test.flag, test.minor, got, test.want)
		}
	}
}

// FuzzCheckFlag checks that a value is accepted exactly if the autoscaler's own flag library takes it.
func FuzzCheckFlag(f *testing.F) {
	for _, value := range []string{"true", "90s", "0x10", "1e3", ""} {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		flags.Bool("force-ds", false, "")
		flags.Duration("scan-interval", 0, "")
		flags.Int("max-nodes-total", 0, "")
		flags.Float64("kube-client-qps", 0, "")
		flags.VisitAll(func(flag *pflag.Flag) {
			if ours, theirs := checkFlag(flag.Name, []string{value}), flag.Value.Set(value); (ours == nil) != (theirs == nil) {
				t.Errorf("--%s=%q: we say %v, and pflag says %v", flag.Name, value, ours, theirs)
			}
		})
	})
}

// FuzzStalls checks that no stall is reported unless the status names its state.
func FuzzStalls(f *testing.F) {
	f.Add("{autoscalerStatus: Initializing, message: a, clusterWide: {health: {status: Healthy}}}")
	f.Add("nodeGroups: [{name: a, scaleUp: {status: Backoff}}, {name: b, health: {status: Unhealthy}}]")
	states := regexp.MustCompile(`Initializing|Unhealthy|Backoff|[\\!\x00]`) // Escapes, tags and UTF-16 can spell any word.
	f.Fuzz(func(t *testing.T, status string) {
		if stalls := ParseStatus(map[string]string{"status": status}).Stalls(); len(stalls) > 0 && !states.MatchString(status) {
			t.Errorf("got %q", stalls)
		}
	})
}
