# Turns stock Ubuntu into a machine that kubeadm can join. The arguments are further images to pull.
#
#   VERSION         1.36 for the newest patch release, or 1.36.8
#   MINOR           1.36
#   REPOSITORY      the package repository of that minor version
#   ARCHIVES        the URLs of the distribution's packages
#   HOST_CACHE      where the provider serves the packages of both, or nothing
#   IMAGES_FROM     the repository of kubeadm's images
#   SYSTEMD_CGROUP  true or false, as the kubelet's cgroup driver needs
#   CNI_DIR         where containerd finds the pod network's configuration
#   CNI_TEMPLATE    what containerd writes that configuration from, or nothing
exec >&2
export DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 LC_ALL=C
source apt.sh
source packages.sh

packages_installed() {
  command -v containerd kubelet kubectl kubeadm >commands || true
  (($(wc -l <commands) == 4)) && [[ $(kubeadm version -o short). == "v$VERSION".* && -z $(dpkg --audit) ]]
}

install_packages() {
  patiently dpkg --configure -a
  fetch_packages
  apt_get update

  local packages=()
  command -v containerd >/dev/null || packages+=(containerd)
  # kubeadm 1.31 insists on it, and the last packages of 1.31 no longer bring it.
  [[ $MINOR != 1.31 ]] || packages+=(conntrack)
  install_fetched "${packages[@]}"
}

# install_through_host marks its lines, so that its errors are not taken for the cause of a later one.
install_through_host() {
  [[ -n $HOST_CACHE ]] && CACHE=$HOST_CACHE bash -euo pipefail -c "$(declare -f); install_packages" 2>&1 | sed -u 's/^/cache: /'
}

configure_kernel() {
  # A kernel may have them built in. If it lacks them, kubeadm or the pod network says so.
  modprobe -a overlay br_netfilter || true
  sysctl --ignore --load /etc/sysctl.d/90-multipass-autoscaler.conf
}

configure_containerd() {
  local pause=$1 generation=2
  [[ ! $(containerd --version) =~ \ v?1\. ]] || generation=1
  mkdir -p /etc/containerd/{conf.d,certs.d}
  sed -e "s|@PAUSE@|$pause|" -e "s|@SYSTEMD_CGROUP@|$SYSTEMD_CGROUP|" \
    -e "s|@CNI_DIR@|$CNI_DIR|" -e "s|@CNI_TEMPLATE@|$CNI_TEMPLATE|" \
    "containerd-$generation.toml" >/etc/containerd/config.toml
  systemctl daemon-reload
  systemctl enable containerd kubelet
  systemctl restart containerd || {
    journalctl --unit containerd --lines 20 --no-pager --output cat
    exit 1
  }
}

pull() {
  local attempt
  [[ -z $(ctr -n k8s.io images check --quiet "name==\"$1\"" 2>/dev/null) ]] || return 0
  for attempt in 1 2 3; do
    echo "pulling $1, attempt $attempt"
    ctr -n k8s.io images pull --hosts-dir /etc/containerd/certs.d "$1" >/dev/null && return
    sleep 1
  done
  echo "error: cannot pull $1; check its name, the network, mirrors.registries and proxy"
  return 1
}

set_clock
chmod 600 rootfs/etc/containerd/proxy.env
cp -r rootfs/. /
source registries.sh
if ! packages_installed && ! install_through_host; then
  rm -f ./*.deb
  install_packages
fi
configure_kernel

release=v$VERSION
[[ $VERSION != "$MINOR" ]] || release=$(kubeadm version -o short)
# The control plane's images are left to kubeadm init: every clone would carry them.
kubeadm config images list --kubernetes-version "$release" --image-repository "$IMAGES_FROM" | grep -E '/(pause|kube-proxy):' >images
configure_containerd "$(grep /pause: images)"

export -f pull
printf '%s\n' "$@" | cat images - | sort -u | xargs -r -n 1 -P 4 bash -c 'pull "$1"' _
