name: With notice and a disruption budget, a spot interruption leaves a pod serving throughout
version: 1
steps:
- apply manifests/workers.yaml
- autoscaler adds 1 spot node
- assert 2 worker pods are Ready in group spot within 2m

# The market takes the node that has both pods, and has no other to give.
- fault add spot capacity
- fault add on-demand slow by 3s
- fault add spot preempt the node of a worker pod with 2m notice
- autoscaler adds 1 on-demand node
- assert deployment workers has at least 1 ready replica for 15s

# Both must have moved before the notice runs out.
- assert 2 worker pods are Ready in group on-demand within 1m
- assert 2 worker evictions
- assert 0 spot nodes within 1m
