package blueprint

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/provider/lifecycle"
)

func groupOf(t *testing.T, keys string) *Group {
	t.Helper()
	cfg, err := config.Parse([]byte("nodeGroups: [{name: g, cpus: 4, memory: 4Gi, "+keys+"}]"), ".")
	if err != nil {
		t.Fatal(err)
	}
	return New(cfg, func(config.NodeGroup) string { return "" })["g"]
}

const likeAClouds = "resources: {nvidia.com/gpu: 2, hugepages-2Mi: 128Mi}, maxPods: 29, reserved: {cpu: 100m, memory: 300Mi}"

func TestTheTemplateAndTheKubeletAgreeOnWhatIsOffered(t *testing.T) {
	g, reserved := groupOf(t, likeAClouds), DefaultReserved()
	reserved.Simulated, reserved.MilliCPU, reserved.System = true, 70, map[string]string{"cpu": "20m", "pid": "100"}
	offered := config.Resources(g.NodeTemplate(reserved, Measurement{}).Status.Allocatable).Texts()
	for name, want := range map[string]string{"cpu": "3900m", "memory": "3668Mi", "pods": "29", "nvidia.com/gpu": "2", "hugepages-2Mi": "128Mi"} {
		if offered[name] != want {
			t.Errorf("the template offers %q of %s, want %s", offered[name], name, want)
		}
	}
	// The kubelet adds its eviction threshold of 100Mi, and the 50m that it keeps beside system-reserved.
	if args := g.Registration("id", reserved).KubeletArgs; args["system-reserved"] != "cpu=50m,memory=200Mi,pid=100" || args["max-pods"] != "29" {
		t.Errorf("the kubelet gets %v", args)
	}
}

func TestAGroupThatLosesItsResourcesKeepsNoneInItsTemplate(t *testing.T) {
	before, after, reserved := groupOf(t, likeAClouds), groupOf(t, ""), DefaultReserved()
	node := before.NodeTemplate(reserved, Measurement{})
	offered := after.NodeTemplate(reserved, before.Measure(node, before.Shape, reserved)).Status.Allocatable
	if rest := config.Resources(offered); rest.GPU() != "" || rest.HugePages() > 0 || offered.Pods().Value() != 110 {
		t.Errorf("the template offers %v", rest.Texts())
	}
	old := &lifecycle.Machine{Spec: before.Spec(config.Host{})}
	old.Revision = before.Revision
	if keys := after.Differences(old); len(keys) != 3 || after.Resembles(old) {
		t.Errorf("the old node differs in %v", keys)
	}
}

func TestExtendedResourcesAreAdvertisedUntilTheNodeHasThem(t *testing.T) {
	g, node := groupOf(t, likeAClouds), &corev1.Node{}
	node.Status.Capacity, node.Status.Allocatable = DefaultReserved().Offer(groupOf(t, "").NodeGroup)
	g.Advertise(node)(node)
	if offered := config.Resources(node.Status.Allocatable); offered.GPU() == "" || offered.HugePages() > 0 || g.Advertise(node) != nil {
		t.Errorf("the node offers %v", offered.Texts())
	}
}
