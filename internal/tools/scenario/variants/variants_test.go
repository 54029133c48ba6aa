package variants

import (
	"fmt"
	"strings"
	"testing"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/tools/sandbox"
	"multipass-autoscaler/test/must"
)

func TestEveryCombinationGetsItsSettings(t *testing.T) {
	all, err := Vary([]string{`expander="priority,least-waste", random`, "nodeGroups.small.max=7,9"})
	must.Succeed(t, err)
	var got []string
	for _, variant := range all {
		options, err := Apply(sandbox.Options{Config: config.Default()}, variant.Settings)
		must.Succeed(t, err)
		got = append(got, fmt.Sprintln(variant.Name, options.Config.Autoscaler.Flags["expander"], options.Config.NodeGroups[0].Max))
	}
	if len(got) != 4 || got[1] != "expander=priority,least-waste nodeGroups.small.max=9 [priority,least-waste] 9\n" {
		t.Errorf("got %q", got)
	}
}

func TestAReleaseOnTheCommandLineWinsOverTheProgramAtHand(t *testing.T) {
	options, err := Apply(sandbox.Options{Config: config.Default(), Autoscaler: "mine"}, []config.Override{{Key: "autoscaler.version", Value: "1.33"}})
	if err != nil || options.Autoscaler != "" || options.Config.Autoscaler.Version != "1.33" {
		t.Errorf("got %+v, %v", options, err)
	}
}

func TestASettingThatWouldDoNothingIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"kubernetesVersion=1.35":                       "no setting that has an effect",
		"nodeGroups.small.image=22.04":                 "no setting that has an effect",
		"scan-intervall=5s":                            `did you mean "scan-interval"`,
		"scan-interval=5":                              "not a value of the kind duration",
		"v=1 autoscaler.flags.v=2":                     "given twice",
		"autoscaler.version=1.33 CLUSTER_AUTOSCALER=x": "give one of them",
		"CLUSTER_AUTOSCALER=none scan-interval=1s":     "would have no effect",
		"nodeGroups.small.autoscaling.scaleDownUnneededTime=1m scale-down-unneeded-time=5m": "every group has its own",
		"max": "takes KEY=VALUE",
	} {
		settings, err := Set(strings.Fields(text))
		if err == nil {
			_, err = Apply(sandbox.Options{Config: config.Default()}, settings)
		}
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
