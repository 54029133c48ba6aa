name: Pending pods get nodes, and idle nodes go
version: 1
steps:
# A simulated VM boots in no time. This gives it some.
- fault add small slow by 3s

# There are no nodes yet, and each job needs one of its own.
- create 3 job pods
- assert 3 job pods are Pending
- autoscaler adds 3 small nodes
- assert 3 small nodes are Ready within 2m
- assert 3 job pods are Running within 1m
- create 1 instance of manifests/web.yaml
- scale deployment web to 2
- assert 2 web pods are Running within 1m for 2s

# Once the jobs are done, one node is enough. The web pods are on two, so a drain moves one.
- delete 3 job pods
- wait 1s
- autoscaler removes 2 small nodes
- assert 1 small node within 2m
- assert 2 web pods are Running within 1m for 2s

- scale deployment web to 0
- assert 0 pods within 1m
- autoscaler removes 1 small node
- assert 0 small nodes within 2m for 1s

podClasses:
- name: job
  spec:
    nodeSelector: {pool: general}
    containers:
    - {name: app, image: "registry.k8s.io/pause:3.10", resources: {requests: {cpu: 1100m}}}
