#!/bin/bash
# Written by multipass-autoscaler. Gives the kubelet the guest's address on the bridged network, which DHCP can change.
# With --check, it only fails if the kubelet has another.
set -euo pipefail
source /etc/multipass-autoscaler/bridge.env
readonly flags=/var/lib/kubelet/kubeadm-flags.env

until address=$(find_address) && [[ -n $address ]]; do
  if ((SECONDS > 30)); then
    echo "error: the bridged network has given this guest no address" >&2
    exit 1
  fi
  sleep 0.1
done

if [[ ${1-} == --check ]]; then
  grep -qF -- "--node-ip=$address\"" "$flags"
else
  sed -i -E "s/ --node-ip=[^ \"]*//; s/\"\$/ --node-ip=$address\"/" "$flags"
fi
