# Small nodes for any pod, and large ones that only batch jobs may use:
#
#   multipass-autoscaler --config examples/two-groups.yaml up
#
# A pod reaches the second group with
#
#   nodeSelector: {tier: batch}
#   tolerations: [{key: dedicated, value: batch, effect: NoSchedule}]
cluster: shop
budget: {memory: 12Gi, disk: 100Gi}

nodeGroups:
- name: small
  min: 1
  max: 4
  labels: {node-role.kubernetes.io/worker: ""}
  pricePerHour: 0.02
  standby: {asleep: 1}

- name: batch
  max: 2
  cpus: 4
  memory: 4Gi
  disk: 20Gi
  labels: {tier: batch}
  taints: ["dedicated=batch:NoSchedule"]
  pricePerHour: 0.08
  autoscaling: {scaleDownUnneededTime: 30s}

# When a pod fits both groups, the cheaper one grows.
autoscaler:
  flags: {expander: price}
