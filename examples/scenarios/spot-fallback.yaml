name: With no spot capacity, pods fall back on on-demand nodes
version: 1
steps:
- fault add spot capacity
- create 2 worker pods

# Spot is cheaper, so it is tried first.
- autoscaler adds 1 spot node
- assert group spot is failing within 1m
- autoscaler removes 1 spot node

- autoscaler adds 1 on-demand node
- assert 2 worker pods are Running within 2m
- assert 1 on-demand node is Ready
- assert 0 spot nodes

podClasses:
- name: worker
  spec:
    nodeSelector: {pool: workers}
    containers:
    - {name: app, image: "registry.k8s.io/pause:3.10", resources: {requests: {cpu: 700m}}}
