# A plain nodus scenario. Run it with --nodes nodes.yaml --pods pods.yaml.
name: Pods wait their turn for a node's CPUs
version: 1
steps:
- create 2 medium nodes
- assert 2 medium nodes
- create 5 2-cpu pods
- assert 4 2-cpu pods are Running within 1m
- assert 1 2-cpu pod is Pending

- change 1 2-cpu pod from Running to Succeeded
- assert 1 2-cpu pod is Succeeded
- assert 0 2-cpu pods are Pending within 1m

- delete 5 2-cpu pods
- create 2 flaky pods
- assert 2 flaky pods are Failed within 1m
