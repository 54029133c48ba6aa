# The pods of kube-system read their node's address and name server only when they start.
# Restarting the kubelet also makes it forget how long it meant to back off from them.

systemctl stop kubelet
systemctl start containerd
for container in $(ctr -n k8s.io containers list -q 'labels."io.kubernetes.pod.namespace"=="kube-system"'); do
  ctr -n k8s.io tasks kill --signal SIGKILL "$container" 2>/dev/null || true # Many have ended already.
done
systemctl start kubelet
