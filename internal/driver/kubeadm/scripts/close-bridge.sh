#!/bin/bash
# Written by multipass-autoscaler. Drops what would reach a pod, a Service or a status page from the bridged network.
set -euo pipefail
source /etc/multipass-autoscaler/bridge.env

drop() {
  local program=ip${VERSION-}tables
  $program -w -t mangle --check PREROUTING "$@" --jump DROP 2>/dev/null || $program -w -t mangle --append PREROUTING "$@" --jump DROP
}

for devices in en+ eth+; do
  # kube-proxy lets the loopback be routed to, and tells anybody of its health.
  drop --in-interface "$devices" --destination 127.0.0.0/8
  drop --in-interface "$devices" --protocol tcp --dport 10256 --match addrtype --dst-type LOCAL
  [[ ! -e /proc/net/if_inet6 ]] || VERSION=6 drop --in-interface "$devices" --protocol tcp --dport 10256
  # A node forwards for whoever makes it their gateway. Another pod network may need that.
  [[ -z $PODS ]] || drop --in-interface "$devices" --match addrtype --dst-type UNICAST
done
# Anybody can send to the tunnel, but only an address in this range gets its answer there.
[[ -z $PODS ]] || drop --in-interface flannel.1 ! --source "$PODS"
