apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 0
  selector:
    matchLabels: {np.class: web}
  template:
    metadata:
      labels: {np.class: web}
    spec:
      nodeSelector: {pool: general}
      # Spread out where there is room, so that a node has to be drained before it can go.
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels: {np.class: web}
      containers:
      - name: app
        image: registry.k8s.io/pause:3.10
        resources:
          requests: {cpu: 700m}
