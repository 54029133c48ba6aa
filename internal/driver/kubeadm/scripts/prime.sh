# Does the part of a join that needs no credential, in a guest that will wait running or suspended.
exec >&2

timeout "$STEP_SECONDS" systemctl is-system-running --wait || true # A failed unit ends the wait too.
systemctl start containerd

# The kernel would load these one by one while the pod network is set up. It may have some built in, or lack them.
modprobe -aq vxlan veth nf_conntrack_netlink nft_compat nft_chain_nat ipt_REJECT ip6t_REJECT \
  xt_{addrtype,comment,conntrack,mark,MASQUERADE,multiport,nat,nfacct,statistic,tcpudp} || true
# This reads from disk the parts of the programs that each start needs.
kubeadm version
kubelet --version

# A suspended guest may lose its memory, and must then find its disk whole.
sync
