package importer

import (
	"testing"

	"multipass-autoscaler/internal/base/config"
)

func TestBalancing(t *testing.T) {
	const eks, kops = "eks.amazonaws.com/nodegroup", "kops.k8s.io/instancegroup"
	scaler := func(more string) string {
		return autoscalerWith("cluster-autoscaler:v1.33.0", "args: [--cloud-provider=aws, --balance-similar-node-groups, "+more+"]")
	}
	two := poolNodes("a", eks+": one, node.kubernetes.io/instance-type: m5", "a") + "\n---\n" + poolNodes("b", eks+": two, node.kubernetes.io/instance-type: m6", "b")
	for name, c := range map[string]struct {
		dump  []string
		want  config.Flags
		note  string
		noted []string
	}{
		"the cloud's labels are ignored": {
			dump: []string{two, scaler("--balancing-ignore-label=mine")},
			want: config.Flags{config.BalanceFlag: {"true"}, ignoreLabelFlag: {"mine", eks}}, note: "only in instance type", noted: []string{"one", "two"},
		},
		"a rule of the user's own stays": {
			dump: []string{two, scaler("--balancing-label=mine")},
			want: config.Flags{config.BalanceFlag: {"true"}, "balancing-label": {"mine"}}, note: "only in instance type",
		},
		"the zones of one cloud group are balanced": {
			dump: []string{
				poolNodes("a", eks+": web, zone-id: x", "a"), poolNodes("b", eks+": web, zone-id: z", "b", "b", "b"), poolNodes("c", eks+": db", "a"),
				status("web 4 4 4", "db 1 1 3"),
			},
			want: config.Flags{config.BalanceFlag: {"true"}, ignoreLabelFlag: {"zone-id"}}, note: "go to one zone",
		},
		"but not if other groups would be too": {
			dump: []string{poolNodes("a", kops+": web", "a", "b"), poolNodes("c", kops+": db", "a"), status("web 2 1 9", "db 1 1 3")},
			want: config.Flags{config.BalanceFlag: {"false"}}, note: "go to one zone", noted: []string{"web"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := importDump(t, c.dump...)
			same(t, "flags", r.config.Autoscaler.Flags, c.want)
			same(t, c.note, r.noted(c.note), c.noted)
		})
	}
}
