apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: mine
  annotations: {storageclass.kubernetes.io/is-default-class: "true"}
provisioner: example.test/mine
---
# It stands for another load balancer, and runs nowhere.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: speaker}
spec:
  selector: {matchLabels: {app: speaker}}
  template:
    metadata: {labels: {app: speaker}}
    spec:
      nodeSelector: {example.test/nowhere: ""}
      containers: [{name: speaker, image: example.test/metallb/speaker}]
