# Only a real autoscaler makes this a test of the expander: with --stand-in, the script picks the group.
name: Of two groups that fit, the price expander grows the cheaper
version: 1
steps:
- create 1 instance of manifests/web.yaml
- scale deployment web to 4
- autoscaler adds 2 small nodes
- assert 4 web pods are Running within 2m
- assert 2 small nodes are Ready
- assert group premium has size 0 for 3s
