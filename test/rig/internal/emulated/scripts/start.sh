# Starts the daemon in $PROGRAMS with its files in the working directory, writes its client to $CLIENT, and waits until it works.
set -euo pipefail

for program in "$PROGRAMS"/{multipass,multipassd,sshfs_server} qemu-system-x86_64 dnsmasq dhcp_release iptables; do
	command -v "$program" >/dev/null || ! echo "$program is missing; see docs/rig.md"
done

# The daemon leaves a certificate here for its clients.
mount -t tmpfs tmpfs /usr/local/etc
mkdir -p bin home storage/data/network
# Without a subnet, the daemon would ping for a free one.
echo "${SUBNET%.*}" >storage/data/network/multipass_subnet
install scripts/qemu.sh bin/qemu-system-x86_64
printf '#!/bin/bash\nHOME=%q XDG_DATA_HOME= XDG_CONFIG_HOME= exec %q "$@"\n' "$PWD/home" "$PROGRAMS/multipass" >"$CLIENT"
chmod +x "$CLIENT"

dnsmasq --conf-file=/dev/null --pid-file= --dhcp-leasefile="$PWD/lan.leases" --port 0 --bind-interfaces --interface br0 \
	--dhcp-range 10.79.0.100,10.79.0.200

unshare --mount bash scripts/daemon.sh &
for _ in {1..120}; do
	"$CLIENT" find --only-images 24.04 2>/dev/null | grep -q 24.04 && exit
	kill -0 $!
	sleep 1
done
exit 1
