# Takes a control plane or a worker to Kubernetes $VERSION, with the variables of install.sh. The arguments are for kubeadm.
# The packages change last, so a guest on which kubeadm fails stays as it was. It is safe to run again.
exec >&2
export DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 LC_ALL=C
source apt.sh
source packages.sh

patiently dpkg --configure -a
fetch_packages
apt_get update
dpkg-deb --extract kubeadm_*.deb new
kubeadm=new/usr/bin/kubeadm
sed -i "s|@PATCHES@|$PWD/patches|g" upgrade.json # Here kubeadm takes no relative path.

if [[ -e /etc/kubernetes/manifests/kube-apiserver.yaml ]]; then
  # This check gives a pod 15 s to pull its image and run, which a laptop often misses. kubeadm refuses "all" beside another name.
  [[ ${*,,} =~ [=\ ]all(\ |$) ]] || set -- "$@" --ignore-preflight-errors=CreateJob
  "$kubeadm" upgrade apply "$("$kubeadm" version -o short)" --yes --config upgrade.json "$@"
else
  "$kubeadm" upgrade node --config upgrade.json "$@"
fi

install_fetched
systemctl daemon-reload
systemctl restart kubelet
