# Joins the cluster that join.json describes. The arguments are for kubeadm.
#
#   ENDPOINT_HOST, ENDPOINT_ADDRESS  the API server's name and, if DNS does not know it, its address
exec >&2

set_clock
[[ -z $ENDPOINT_ADDRESS ]] || pin_host "$ENDPOINT_HOST" "$ENDPOINT_ADDRESS"

# A node that has its certificate needs nothing more from kubeadm, even if that was cut short.
if [[ -s /etc/kubernetes/kubelet.conf && -s /var/lib/kubelet/pki/kubelet-client-current.pem ]]; then
  rm -f /etc/kubernetes/bootstrap-kubelet.conf
  exec systemctl start kubelet
fi

if [[ -e /etc/kubernetes/pki/ca.crt || -e /etc/kubernetes/bootstrap-kubelet.conf ]]; then
  systemctl start containerd
  kubeadm reset --force
fi

# SSH can answer before containerd does. Only the kubelet needs it, and systemd makes that wait.
# The user's own list is left alone, since kubeadm refuses "all" beside any other name.
if [[ $* == *--ignore-preflight-errors* ]]; then
  systemctl start containerd
else
  set -- "$@" --ignore-preflight-errors=CRI,ContainerRuntimeVersion
fi

if ! kubeadm join --config join.json "$@"; then
  rm -f /etc/kubernetes/bootstrap-kubelet.conf
  # When the kubelet refuses a flag, kubeadm reports only a timeout.
  journalctl --boot --unit kubelet --lines 100 --no-pager --quiet --output cat
  exit 1
fi
