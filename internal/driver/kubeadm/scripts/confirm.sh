# Prints what a pod would lack on this node, if anything. The arguments are the directories that must be mounts.
#
#   DNS          the address of the cluster's DNS Service, or nothing
#   MASQUERADES  true if flannel is to give pods their way out
#   PATIENCE     how many seconds the network may take

# From now on the kubelet, and so each pod, waits for the mounts at every boot.
if (($# > 0)) && [[ ! -e /etc/systemd/system/kubelet.service.d/30-multipass-autoscaler.conf ]]; then
  install -D -m 755 check-mounts.sh /etc/multipass-autoscaler/check-mounts
  printf '%s\0' "$@" >/etc/multipass-autoscaler/mounts
  printf '[Unit]\nStartLimitIntervalSec=0\n\n[Service]\nExecStartPre=/etc/multipass-autoscaler/check-mounts\n' >unit.conf
  sync -f /etc/multipass-autoscaler
  install -D -m 644 unit.conf /etc/systemd/system/kubelet.service.d/30-multipass-autoscaler.conf
  sync -f /etc/systemd
  systemctl daemon-reload
fi
if (($# > 0)) && ! missing=$(/etc/multipass-autoscaler/check-mounts); then
  echo "mount $missing"
  exit
fi

await() {
  until "${@:2}" &>/dev/null; do
    if ((SECONDS > PATIENCE)); then
      echo "network $1"
      exit
    fi
    # On a slow guest, eager tries would take the CPU from the pods that they wait for.
    if ((SECONDS < 5)); then sleep 0.05; else sleep "$((SECONDS / 30)).5"; fi
  done
}

masquerades() { [[ $(iptables -w -t nat -S) == *FLANNEL-POSTRTG*MASQUERADE* ]]; }

# This takes kube-proxy's rules, the way to another node's pods, and that node's way back.
# The first tries are short, as a packet that came too early is lost. Later ones leave time for a slow host.
reaches_dns() {
  local tenths=$((SECONDS < 5 ? 1 : SECONDS))
  timeout "$((tenths / 10)).$((tenths % 10))" bash -c ': </dev/tcp/$0/53' "$DNS"
}

[[ $MASQUERADES != true ]] || await "flannel has not set up the way out of the cluster" masquerades
[[ -z $DNS ]] || await "the cluster's DNS at $DNS does not answer" reaches_dns
