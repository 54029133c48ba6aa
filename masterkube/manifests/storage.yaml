# Each volume is a directory on the node of its first pod. The provider keeps that node for as long as the volume exists.
apiVersion: v1
kind: ServiceAccount
metadata: {name: storage, namespace: multipass-autoscaler}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "multipass-autoscaler:storage"}
rules:
- {apiGroups: [""], resources: [nodes, persistentvolumeclaims], verbs: [get, list, watch]}
# It hands a claim back to the scheduler if its node has gone.
- {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [update]}
- {apiGroups: [""], resources: [persistentvolumes], verbs: [get, list, watch, create, patch, update, delete]}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
- {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "multipass-autoscaler:storage"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "multipass-autoscaler:storage"}
subjects:
- {kind: ServiceAccount, name: storage, namespace: multipass-autoscaler}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: storage, namespace: multipass-autoscaler}
rules:
- {apiGroups: [""], resources: [pods], verbs: [get, list, create, delete]}
- {apiGroups: [""], resources: [pods/log], verbs: [get]}
- {apiGroups: [""], resources: [configmaps], verbs: [get, list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: storage, namespace: multipass-autoscaler}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: storage}
subjects:
- {kind: ServiceAccount, name: storage, namespace: multipass-autoscaler}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: storage, namespace: multipass-autoscaler}
data:
  config.json: |
    {"nodePathMap": [{"node": "DEFAULT_PATH_FOR_NON_LISTED_NODES", "paths": ["/var/lib/multipass-autoscaler/volumes"]}]}
  # Any user may write, as a pod may run as any.
  setup: mkdir -p -m 777 -- "$VOL_DIR"
  teardown: rm -rf -- "$VOL_DIR"
  helperPod.yaml: |
    metadata: {name: volume}
    spec:
      priorityClassName: system-node-critical
      automountServiceAccountToken: false
      tolerations: [{operator: Exists}]
      containers:
      - {name: helper-pod, image: "docker.io/library/busybox:1.37", imagePullPolicy: IfNotPresent}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: storage, namespace: multipass-autoscaler}
spec:
  # It elects no leader.
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: local-path-provisioner}
  template:
    metadata:
      labels: {app.kubernetes.io/name: local-path-provisioner}
    spec:
      serviceAccountName: storage
      priorityClassName: system-cluster-critical
      nodeSelector: {node-role.kubernetes.io/control-plane: ""}
      tolerations:
      - {key: node-role.kubernetes.io/control-plane, operator: Exists}
      containers:
      - name: provisioner
        image: docker.io/rancher/local-path-provisioner:v0.0.37
        command: [/usr/bin/local-path-provisioner, start]
        args:
        - --provisioner-name=multipass-autoscaler.io/local
        - --namespace=multipass-autoscaler
        - --configmap-name=storage
        - --service-account-name=storage
        # A node may be stopped for any length of time.
        - --provisioning-retry-count=0
        - --deletion-retry-count=0
        resources:
          requests: {cpu: 10m, memory: 30Mi}
        securityContext:
          runAsUser: 65532
          runAsNonRoot: true
          readOnlyRootFilesystem: true
          allowPrivilegeEscalation: false
          capabilities:
            drop: [ALL]
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: multipass-local
  annotations:
    storageclass.kubernetes.io/is-default-class: {{json (print .Default)}}
    # Unlike a hostPath, a local volume gets a pod's fsGroup.
    defaultVolumeType: local
provisioner: multipass-autoscaler.io/local
# The pod gets its node first, so a claim can make a group grow from zero.
volumeBindingMode: WaitForFirstConsumer
