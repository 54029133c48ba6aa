cluster: My_Cluster
budget: {memroy: 12Gi}
nodeGroups:
- name: small
  min: 3
  max: 2
  memory: 4096
  cpus: 2
  cpus: 4
- name: small
  labels:
    -tier: batch
  taints:
  - dedicated=batch:NoSchedul
