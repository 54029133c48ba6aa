# The node groups that these scenarios need. Pass it as --config.
cluster: demo
nodeGroups:
- name: small
  max: 5
  cpus: 2
  memory: 2Gi
  pricePerHour: 0.04
  labels: {pool: general}
- name: premium
  max: 5
  cpus: 2
  memory: 2Gi
  pricePerHour: 0.40
  labels: {pool: general}
- name: batch
  max: 5
  cpus: 2
  memory: 2Gi
  pricePerHour: 0.04
  labels: {pool: batch}
  taints: ["dedicated=batch:NoSchedule"]
- name: spot
  max: 5
  cpus: 2
  memory: 2Gi
  pricePerHour: 0.01
  labels: {pool: workers}
- name: on-demand
  max: 5
  cpus: 2
  memory: 2Gi
  pricePerHour: 0.10
  labels: {pool: workers}
autoscaler:
  flags:
    expander: price
    # Idle nodes go within seconds, to keep the scenarios short.
    scale-down-unneeded-time: 5s
    scale-down-delay-after-add: 5s
    unremovable-node-recheck-timeout: 2s
