# Fetches the programs that conda-forge has ready made.
micromamba create --quiet --yes --prefix "$PWD/env" --override-channels --channel conda-forge --no-deps \
	kubernetes-client=1.34.3 kubernetes-node=1.34.3 kubernetes-server=1.34.3 coredns=1.8.4 cni-plugins=1.3.0
mv env/bin/{kubeadm,kubectl,kubelet,kube-{apiserver,controller-manager,scheduler,proxy},coredns} env/lib/cni "$OUT"
