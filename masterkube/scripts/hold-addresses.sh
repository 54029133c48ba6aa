# Has this guest answer for the addresses in the arguments and for no others, but prints those that another machine has.
# They go on the loopback, where neither Multipass nor the kubelet takes one for the guest's own.
#
#   OWN   the guest's own address
#   OURS  those of all the cluster's VMs

readonly guard=multipass-autoscaler-addresses

held() { ip -o -4 address show label lo:service | awk '{ sub("/.*", "", $4); print $4 }' | sort; }

# A VM that is given such an address would otherwise have its Multipass commands run here.
no_ssh() { iptables -w "$1" INPUT --destination "$2" --protocol tcp --dport 22 --jump REJECT; }

printf '%s\n' "$@" | sed '/^$/d' | sort >wanted
held >before
if cmp -s wanted before && { (($# == 0)) || systemctl is-active --quiet "$guard"; }; then
  exit
fi

[[ $# == 0 || ! -e /sys/class/net/kube-ipvs0 ]] || fail "in kube-proxy's IPVS mode every node answers for every address; set loadBalancer to false"
device=$(ip -o -4 address show to "$OWN" | awk '{ print $2; exit }')
python3 -IS arp.py probe "$device" "$@" | sort | tee taken
mapfile -t free < <(comm -23 wanted taken)

systemctl stop "$guard" 2>/dev/null || true # It need not be running.
for address in $(held | comm -23 - <(comm -23 wanted taken)); do
  ip address delete "$address/32" dev lo
  no_ssh --delete "$address" || true
done
for address in "${free[@]}"; do
  no_ssh --check "$address" 2>/dev/null || no_ssh --insert "$address"
  ip address replace "$address/32" dev lo label lo:service scope host
done

# The guard needs no provider, so a VM gets its address back at any time.
if ((${#free[@]} > 0)); then
  install -D arp.py /run/multipass-autoscaler/arp.py
  systemd-run --quiet --collect --unit "$guard" python3 -IS /run/multipass-autoscaler/arp.py guard "$device" "${free[@]}"
fi
