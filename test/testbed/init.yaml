apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v$VERSION
networking: {podSubnet: 172.20.0.0/16, serviceSubnet: 172.21.0.0/16}
---
