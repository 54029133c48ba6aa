# Prints a snapshot of etcd. The etcd pod has this one directory of the guest.

directory=$(grep -oP -- '--data-dir=\K.*' /etc/kubernetes/manifests/etcd.yaml) ||
  fail "this control plane runs no etcd of its own, so nothing can be saved before an upgrade"
snapshot=$directory/multipass-autoscaler.snapshot
trap 'rm -f "$snapshot"' EXIT

# For a moment after a boot, the API server can answer before the kubelet does.
until kubectl --kubeconfig /etc/kubernetes/admin.conf --namespace kube-system exec "etcd-$NODE" -- etcdctl \
  --cacert /etc/kubernetes/pki/etcd/ca.crt --cert /etc/kubernetes/pki/etcd/healthcheck-client.crt \
  --key /etc/kubernetes/pki/etcd/healthcheck-client.key snapshot save "$snapshot" >&2; do
  ((SECONDS < STEP_SECONDS)) || fail "etcd gives no snapshot"
  sleep 1
done
cat "$snapshot"
