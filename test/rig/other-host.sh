# Makes the network namespace $NAME at $ADDRESS on the LAN, and starts Debian's sshd in it. $DAEMON is the variable
# that leads a multipass client there to the host's own daemon.
cd /run/rig/ssh
ip netns add "$NAME"
mount --make-private /run/netns # Or a guest that drops our mounts would take this one from us too.
ip link add "to-$NAME" up master br0 type veth peer name uplink netns "$NAME"
ip -n "$NAME" -batch - <<COMMANDS
link set lo up
link add br0 address 52:54:00:02:00:$NUMBER up type bridge
link set uplink master br0 up
address add $ADDRESS dev br0
route add default via $GATEWAY
COMMANDS
ip netns exec "$NAME" bash -ec '
	echo 1 >/proc/sys/net/ipv4/ip_forward
	nft "add table nat; add chain nat out { type nat hook postrouting priority srcnat; }; add rule nat out iifname mpqemubr0 oifname br0 masquerade"'

ssh-keygen -q -t ed25519 -N '' -f "$NAME.key"
echo "${ADDRESS%/*} $(<"$NAME.key.pub")" >>known_hosts
cat >"$NAME.conf" <<CONFIG
HostKey $PWD/$NAME.key
AuthorizedKeysFile $PWD/key.pub
StrictModes no
PidFile $PWD/$NAME.pid
SetEnv PATH=/run/rig/bin:/usr/bin:/bin $DAEMON
CONFIG
ip netns exec "$NAME" bash -ec '
	for directory in dev proc run; do mount --rbind "/$directory" "$1/$directory"; done
	exec chroot "$1" /usr/sbin/sshd -f "$0"' "$PWD/$NAME.conf" "$(realpath /run/rig/debian/root)"
for _ in {1..100}; do
	[[ ! -s $NAME.pid ]] || exit 0
	sleep 0.1
done
echo 'sshd does not listen' >&2
exit 1
