kubernetesVersion: $VERSION
mirrors:
  ubuntu: $ARCHIVE
  kubernetes: $MIRROR/kubernetes
  registries:
    docker.io: $MIRROR
    ghcr.io: $MIRROR
    registry.k8s.io: $MIRROR
