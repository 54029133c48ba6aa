package blueprint

import "testing"

func TestKubeletMaySet(t *testing.T) {
	for label, want := range map[string]bool{
		"tier": true, "example.com/tier": true, "notkubernetes.io/x": true, "kubernetes.io": true,
		"node.kubernetes.io/x": true, "a.kubelet.kubernetes.io/x": true, "topology.kubernetes.io/zone": true,
		"kubernetes.io/role": false, "node-role.kubernetes.io/worker": false, "x.k8s.io/y": false, "node-restriction.kubernetes.io/x": false,
	} {
		if got := kubeletMaySet(label); got != want {
			t.Errorf("%s: got %t", label, got)
		}
	}
}
