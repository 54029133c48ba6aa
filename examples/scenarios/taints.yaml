name: A tainted group grows from zero, only for pods that tolerate it
version: 1
steps:
- create 1 intruder pod
- assert why gives taint for 1 intruder pod in group batch within 1m
- assert group batch has size 0 for 5s

- create 2 job pods
- autoscaler adds 1 batch node
- assert 2 job pods are Running within 2m
- assert 1 batch node is Ready
# The node has room for the intruder.
- assert 1 intruder pod is Pending for 2s

- delete 2 job pods
- autoscaler removes 1 batch node
- assert 0 batch nodes within 2m

podClasses:
- name: job
  spec:
    nodeSelector: {pool: batch}
    tolerations: [{key: dedicated, value: batch, effect: NoSchedule}]
    containers:
    - {name: app, image: "registry.k8s.io/pause:3.10", resources: {requests: {cpu: 500m}}}
- name: intruder
  spec:
    nodeSelector: {pool: batch}
    containers:
    - {name: app, image: "registry.k8s.io/pause:3.10", resources: {requests: {cpu: 100m}}}
