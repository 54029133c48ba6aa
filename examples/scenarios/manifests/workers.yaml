apiVersion: apps/v1
kind: Deployment
metadata:
  name: workers
spec:
  replicas: 2
  selector:
    matchLabels: {np.class: worker}
  template:
    metadata:
      labels: {np.class: worker}
    spec:
      nodeSelector: {pool: workers}
      containers:
      - name: app
        image: registry.k8s.io/pause:3.10
        resources:
          requests: {cpu: 700m}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: workers
spec:
  minAvailable: 1
  selector:
    matchLabels: {np.class: worker}
