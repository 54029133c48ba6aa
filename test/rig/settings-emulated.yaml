# Emulated guests are slow, and slower still with more CPUs between them than the host has.
multipass: {timeouts: {launch: 1h}}
nodeGroups: [{name: small, cpus: 1}]
kubeadm:
  # A control plane that is killed for being late starts again, and so falls further behind.
  patches:
    etcd+json.yaml: &unprobed |
      - {op: remove, path: /spec/containers/0/livenessProbe}
      - {op: remove, path: /spec/containers/0/startupProbe}
      - {op: remove, path: /spec/containers/0/readinessProbe}
    kube-apiserver+json.yaml: *unprobed
    kube-scheduler+json.yaml: *unprobed
    kube-controller-manager+json.yaml: |
      - {op: remove, path: /spec/containers/0/livenessProbe}
      - {op: remove, path: /spec/containers/0/startupProbe}
      - {op: add, path: /spec/containers/0/command/-, value: --node-monitor-grace-period=5m}
  kubeletArgs: {housekeeping-interval: 1m}
