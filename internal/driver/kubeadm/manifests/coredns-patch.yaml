# A kubeadm patch. On a worker, CoreDNS would keep the autoscaler from removing it.
spec:
  replicas: 1
  template:
    spec:
      nodeSelector: {node-role.kubernetes.io/control-plane: ""}
