# Takes Kubernetes from $KUBERNETES_PROGRAMS, or else from conda-forge, into a directory named as its release.
# conda-forge also gives the release before, to upgrade from.
take() {
	local release
	release=$("$1/kubeadm" version -o short)
	install -D -t "$OUT/${release#v}" "$1"/{kubeadm,kubectl,kubelet,kube-{apiserver,controller-manager,scheduler,proxy}}
}

if [[ -n $KUBERNETES_PROGRAMS ]]; then
	take "$KUBERNETES_PROGRAMS"
	exit
fi
for release in 1.33.4 1.34.3; do
	micromamba create --quiet --yes --prefix "$PWD/$release" --override-channels --channel conda-forge --no-deps \
		kubernetes-{client,node,server}=$release
	take "$release/bin"
done
