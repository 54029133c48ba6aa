name: Pending pods get nodes, and idle nodes go
version: 1
steps:
# A simulated VM boots in no time. This gives it some.
- fault add small slow by 3s

# Two of these pods fit on a node.
- create 1 instance of manifests/web.yaml
- scale deployment web to 6
- assert 6 web pods are Pending within 1m
- autoscaler adds 3 small nodes
- assert 3 small nodes are Ready within 2m
- assert 6 web pods are Running within 1m for 2s

# One node is enough now. The others are drained, and their pods move.
- scale deployment web to 2
- assert 2 web pods within 1m for 2s
- autoscaler removes 2 small nodes
- assert 1 small node within 2m
- assert 2 web pods are Running within 1m for 2s

- scale deployment web to 0
- assert 0 web pods within 1m
- autoscaler removes 1 small node
- assert 0 small nodes within 2m for 1s
