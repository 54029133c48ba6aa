# The .deb package, for nfpm. `make dist` sets the variables.
name: multipass-autoscaler
version: ${VERSION}
version_schema: none
arch: ${ARCH}
section: admin
priority: optional
maintainer: The multipass-autoscaler project
description: |
  Kubernetes cluster of Multipass VMs that grows and shrinks
  An external gRPC cloud provider through which the stock cluster-autoscaler
  adds Multipass VMs to a kubeadm cluster and removes them. Multipass is a snap,
  and is installed separately.
disable_globbing: true
contents:
- {src: "${PROGRAM}", dst: /usr/bin/multipass-autoscaler, expand: true}
- {src: multipass-autoscaler, dst: /usr/bin/kubectl-pyflame, type: symlink, file_info: {mode: 0777}}
- {src: "${DOCS}", dst: /usr/share/doc/multipass-autoscaler, type: tree, expand: true}
