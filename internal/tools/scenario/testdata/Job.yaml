apiVersion: batch/v1
kind: Job
metadata: {name: work, namespace: elsewhere}
spec:
  template:
    metadata:
      labels: {np.class: work}
    spec:
      restartPolicy: Never
      containers: [{name: app, image: app}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
