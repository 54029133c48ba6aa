# What the pods on new nodes call. It logs the path of each request, and runs on the control plane.
apiVersion: v1
kind: Namespace
metadata: {name: bench}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: called, namespace: bench}
---
apiVersion: v1
kind: Service
metadata: {name: called, namespace: bench}
spec: {selector: {app: called}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Pod
metadata: {name: called, namespace: bench, labels: {app: called}}
spec:
  serviceAccountName: called
  nodeSelector: {node-role.kubernetes.io/control-plane: ""}
  tolerations: [{operator: Exists}]
  containers:
  - {name: called, image: "docker.io/library/busybox:1.37", command: [httpd, -f, -vv]}
