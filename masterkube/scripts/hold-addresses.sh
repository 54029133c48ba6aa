# Has this guest answer for the addresses in the arguments and for no others, but prints those that another machine has.
# They go on the loopback, where neither Multipass nor the kubelet takes one for the guest's own, which is $OWN.

# A VM that is given such an address would otherwise have its Multipass commands run here.
no_ssh() { iptables -w "$1" INPUT --destination "$2" --protocol tcp --dport 22 --jump REJECT; }

held=$(ip -o -4 address show label lo:service | awk '{ sub("/.*", "", $4); print $4 }')
taken= new=()
if (($# > 0)); then
  [[ ! -e /sys/class/net/kube-ipvs0 ]] || fail "in kube-proxy's IPVS mode every node answers for every address; set loadBalancer to false"
  device=$(ip -o -4 address show to "$OWN" | awk '{ print $2; exit }')
  taken=$(python3 -IS arp.py probe "$device" "$@")
fi

for address in $held; do
  if [[ " $* " != *" $address "* ]] || grep -qxF "$address" <<<"$taken"; then
    ip address delete "$address/32" dev lo
    no_ssh --delete "$address" || true
  fi
done
for address; do
  if ! grep -qxF "$address" <<<"$held"$'\n'"$taken"; then
    no_ssh --insert "$address"
    ip address add "$address/32" dev lo label lo:service scope host
    new+=("$address")
  fi
done
((${#new[@]} == 0)) || python3 -IS arp.py announce "$device" "${new[@]}"
echo "$taken"
