# Puts right what a guest that we have installed may have missed.
exec >&2

set_clock
source registries.sh
if [[ -x /etc/multipass-autoscaler/node-address ]] && systemctl is-active --quiet kubelet && ! /etc/multipass-autoscaler/node-address --check; then
  source restart-system-pods.sh
fi
