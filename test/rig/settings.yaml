mirrors:
  ubuntu: $ARCHIVE
  kubernetes: $MIRROR/kubernetes
  registries:
    docker.io: $MIRROR
    ghcr.io: $MIRROR
    registry.k8s.io: $MIRROR
kubeadm:
  # The size of the connection table belongs to the host.
  config: |
    apiVersion: kubeproxy.config.k8s.io/v1alpha1
    kind: KubeProxyConfiguration
    conntrack: {maxPerCore: 0}
