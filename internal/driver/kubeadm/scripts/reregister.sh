# Makes the kubelet register again. The new Node gets another pod range, so nothing that holds an
# address from the old one may stay: the kubelet starts each pod anew.
exec >&2

systemctl stop kubelet
for task in $(ctr -n k8s.io tasks list --quiet); do
  ctr -n k8s.io tasks kill --signal SIGKILL "$task" || true
done
ip link delete cni0 || true
rm -rf /run/cni/ipam /run/cni/net.d/* /run/flannel/subnet.env /var/lib/cni/networks
systemctl restart containerd
systemctl start kubelet
