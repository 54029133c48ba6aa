apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      terminationGracePeriodSeconds: 0
      securityContext: {runAsUser: 1000, fsGroup: 1000}
      containers:
      - name: db
        image: docker.io/library/busybox:1.37
        command: [httpd, -f, -p, "8080", -h, /data]
        # No two pods of these apps share a node.
        ports: [{containerPort: 8080, hostPort: 8080}]
        volumeMounts: [{name: data, mountPath: /data}]
  volumeClaimTemplates:
  - metadata: {name: data}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: Service
metadata: {name: db}
spec:
  type: LoadBalancer
  externalTrafficPolicy: Local
  selector: {app: db}
  ports:
  - {name: http, port: 80, targetPort: 8080}
  - {name: ssh, port: 22, targetPort: 8080}
  - {name: api, port: 6443, targetPort: 8080}
