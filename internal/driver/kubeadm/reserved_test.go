package kubeadm

import (
	"testing"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/test/must"
)

func TestReservedBy(t *testing.T) {
	const mebi, capacity = 1 << 20, 1000 << 20
	type amounts struct{ milliCPU, memoryMiB, storageMiB, pods int64 }
	for name, test := range map[string]struct {
		shared  string
		kubeadm config.Kubeadm
		want    amounts
	}{
		"defaults": {want: amounts{0, 100, 100, 110}},
		"the cluster's own": {
			shared: "kubeReserved: {cpu: 100m, memory: 256Mi}\nsystemReserved: {cpu: 50m, memory: 128Mi}\nevictionHard: {memory.available: 5%}\nmaxPods: 50",
			want:   amounts{150, 434, 0, 50},
		},
		"patches, in order": {
			shared: "kubeReserved: {cpu: 100m, memory: 256Mi}",
			kubeadm: config.Kubeadm{Patches: map[string]string{
				"kubeletconfiguration0+merge.yaml": "kubeReserved: {memory: 300Mi}\n---\nmaxPods: 20\n---\n",
				"kubeletconfiguration1+json.json":  `[{"op": "replace", "path": "/maxPods", "value": 30}]`,
				"etcd.yaml":                        "maxPods: 1",
			}},
			want: amounts{100, 400, 100, 30},
		},
		"named CPUs replace amounts": {
			shared: "kubeReserved: {cpu: 100m}\nreservedSystemCPUs: '0'\npodsPerCore: 10", want: amounts{1000, 100, 100, 40},
		},
		"so do the flags": {
			kubeadm: config.Kubeadm{KubeletArgs: map[string]string{"reserved-cpus": "0-1,3", "pods-per-core": "5"}}, want: amounts{3000, 100, 100, 20},
		},
		"thresholds that merge with the defaults": {
			shared: "evictionHard: {memory.available: 100%}\nmergeDefaultEvictionSettings: true", want: amounts{0, 0, 100, 110},
		},
		"flags win": {
			shared: "kubeReserved: {cpu: 100m}",
			kubeadm: config.Kubeadm{KubeletArgs: map[string]string{
				"kube-reserved": "memory=50Mi, ephemeral-storage=10Mi", "eviction-hard": "memory.available<1Mi,nodefs.available<20%", "max-pods": "9",
			}},
			want: amounts{0, 51, 210, 9},
		},
	} {
		reserved, err := reservedBy(test.shared, test.kubeadm)
		must.Succeed(t, err)
		_, offer := reserved.Offer(config.NodeGroup{CPUs: 4})
		if got := (amounts{reserved.MilliCPU, reserved.Memory(capacity) / mebi, reserved.Storage(capacity) / mebi, offer.Pods().Value()}); got != test.want {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
	if _, err := reservedBy("kubeReserved: {memory: lots}", config.Kubeadm{}); err == nil {
		t.Error("a bad quantity was accepted")
	}
}
