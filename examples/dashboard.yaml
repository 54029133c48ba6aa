# The Headlamp dashboard, and an account that may look at workloads and nodes but change nothing.
apiVersion: v1
kind: Namespace
metadata: {name: headlamp}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: headlamp, namespace: headlamp}
spec:
  selector:
    matchLabels: {app: headlamp}
  template:
    metadata:
      labels: {app: headlamp}
    spec:
      # On a worker it would keep that node in use.
      nodeSelector: {node-role.kubernetes.io/control-plane: ""}
      tolerations:
      - {key: node-role.kubernetes.io/control-plane, operator: Exists}
      containers:
      - name: headlamp
        image: ghcr.io/headlamp-k8s/headlamp:v0.45.0
        args: [-in-cluster]
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: viewer, namespace: headlamp}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: headlamp-viewer}
aggregationRule:
  clusterRoleSelectors:
  - matchLabels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}
  - matchLabels: {app: headlamp}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: headlamp-nodes
  labels: {app: headlamp}
rules:
- {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: headlamp-viewer}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: headlamp-viewer}
subjects:
- {kind: ServiceAccount, name: viewer, namespace: headlamp}
