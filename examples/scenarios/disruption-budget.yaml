name: A PodDisruptionBudget holds a node
version: 1
steps:
# Each ballast pod needs a node of its own, and leaves room for one web pod.
- create 2 ballast pods
- autoscaler adds 2 small nodes
- assert 2 ballast pods are Running within 2m
- create 1 instance of manifests/budget.yaml
- create 1 instance of manifests/web.yaml
- scale deployment web to 2
- assert 2 web pods are Running within 1m

# One node would now hold both web pods, but neither may be evicted.
- delete 2 ballast pods
- autoscaler removes 1 small node
- assert why gives disruption-budget for at least 1 small node within 1m for 10s
- assert 2 small nodes are Ready
- assert 0 evictions

- delete 1 instance of manifests/budget.yaml
- assert 1 small node within 2m
- assert 2 web pods are Running within 1m
- assert 1 web eviction

podClasses:
- name: ballast
  spec:
    nodeSelector: {pool: general}
    containers:
    - {name: app, image: "registry.k8s.io/pause:3.10", resources: {requests: {cpu: 1100m}}}
