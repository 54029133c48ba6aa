kubeadm:
  # The size of the connection table belongs to the host, and so does cgroup v1, which Kubernetes refuses from 1.35.
  config: |
    apiVersion: kubeproxy.config.k8s.io/v1alpha1
    kind: KubeProxyConfiguration
    conntrack: {maxPerCore: 0}
    ---
    apiVersion: kubelet.config.k8s.io/v1beta1
    kind: KubeletConfiguration
    failCgroupV1: false
  initArgs: [--ignore-preflight-errors=SystemVerification]
  joinArgs:
  - --ignore-preflight-errors=SystemVerification
