# A web app that burns CPU on every request, and an HPA that adds replicas when it is busy.
# A default node holds one replica, so each new one needs a new VM. hpa-load.yaml makes it busy.
apiVersion: v1
kind: ConfigMap
metadata: {name: burner}
data:
  burn: |
    #!/bin/sh
    i=0
    while [ "$i" -lt 100000 ]; do i=$((i + 1)); done
    printf 'Content-Type: text/plain\r\n\r\n%s counted to %s\n' "$(hostname)" "$i"
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: burner}
spec:
  selector:
    matchLabels: {app: burner}
  template:
    metadata:
      labels: {app: burner}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: httpd
        image: busybox:1.37
        command: [httpd, -f, -p, "8080", -h, /www]
        readinessProbe:
          tcpSocket: {port: 8080}
          periodSeconds: 2
        resources:
          requests: {cpu: "1", memory: 16Mi}
          limits: {cpu: "1", memory: 64Mi}
        volumeMounts:
        - {name: scripts, mountPath: /www/cgi-bin}
      volumes:
      - name: scripts
        configMap: {name: burner, defaultMode: 0555}
---
apiVersion: v1
kind: Service
metadata: {name: burner}
spec:
  type: NodePort
  selector: {app: burner}
  ports:
  - {port: 80, targetPort: 8080, nodePort: 30081}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: burner}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: burner}
  minReplicas: 1
  maxReplicas: 3
  metrics:
  - type: Resource
    resource:
      name: cpu
      target: {type: Utilization, averageUtilization: 20}
  behavior:
    # The default is five minutes.
    scaleDown: {stabilizationWindowSeconds: 30}
