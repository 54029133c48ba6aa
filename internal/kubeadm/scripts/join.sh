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

# SSH can answer before containerd does.
systemctl start containerd
if [[ -e /etc/kubernetes/pki/ca.crt || -e /etc/kubernetes/bootstrap-kubelet.conf ]]; then
  kubeadm reset --force
fi

if ! kubeadm join --config join.json "$@"; then
  rm -f /etc/kubernetes/bootstrap-kubelet.conf
  # When the kubelet refuses a flag, kubeadm reports only a timeout.
  journalctl --boot --unit kubelet --lines 100 --no-pager --quiet --output cat
  exit 1
fi
