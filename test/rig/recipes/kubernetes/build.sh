# Takes Kubernetes from $KUBERNETES_PROGRAMS, or else from conda-forge, and writes its release into "version".
if [[ -z $KUBERNETES_PROGRAMS ]]; then
	micromamba create --quiet --yes --prefix "$PWD/env" --override-channels --channel conda-forge --no-deps \
		kubernetes-{client,node,server}=1.34.3
	KUBERNETES_PROGRAMS=env/bin
fi
cp "$KUBERNETES_PROGRAMS"/{kubeadm,kubectl,kubelet,kube-{apiserver,controller-manager,scheduler,proxy}} "$OUT"
"$OUT/kubeadm" version -o short | tr -d 'v\n' >"$OUT/version"
