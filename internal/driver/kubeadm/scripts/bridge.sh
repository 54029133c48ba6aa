# Readies a guest that is on a network beyond its host, for this boot and all later ones, and those of its clones.
#
#   FIND_ADDRESS  a command that prints the guest's address on that network, if it has one
#   PODS          the pods' range, if they are on our own pod network
exec >&2

install -d /etc/multipass-autoscaler /etc/systemd/system/kubelet.service.d
printf 'find_address() { %s; }\nPODS=%q\n' "$FIND_ADDRESS" "$PODS" >/etc/multipass-autoscaler/bridge.env
install -m 755 node-address.sh /etc/multipass-autoscaler/node-address
install -m 755 close-bridge.sh /etc/multipass-autoscaler/close-bridge

cat >/etc/systemd/system/multipass-autoscaler-bridge.service <<UNIT
[Unit]
Description=Keep the bridged network away from pods and Services
Before=kubelet.service

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/etc/multipass-autoscaler/close-bridge

[Install]
WantedBy=multi-user.target
RequiredBy=kubelet.service
UNIT
printf '[Unit]\nStartLimitIntervalSec=0\n\n[Service]\nExecStartPre=/etc/multipass-autoscaler/node-address\n' \
  >/etc/systemd/system/kubelet.service.d/25-multipass-autoscaler.conf
systemctl enable --now multipass-autoscaler-bridge.service
