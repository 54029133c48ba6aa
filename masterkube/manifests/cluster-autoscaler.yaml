apiVersion: v1
kind: ServiceAccount
metadata: {name: cluster-autoscaler, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "multipass-autoscaler:cluster-autoscaler"}
rules:
- {apiGroups: [""], resources: [nodes], verbs: [get, list, watch, update]}
- {apiGroups: [""], resources: [pods], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
# It makes no call to the provider until it has listed all of these.
- apiGroups: [""]
  resources: [namespaces, services, replicationcontrollers, persistentvolumes, persistentvolumeclaims]
  verbs: [list, watch]
- {apiGroups: [apps], resources: [daemonsets, replicasets, statefulsets], verbs: [list, watch]}
- {apiGroups: [batch], resources: [jobs], verbs: [list, watch]}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
- apiGroups: [storage.k8s.io]
  resources: [storageclasses, csinodes, csidrivers, csistoragecapacities, volumeattachments]
  verbs: [list, watch]
- {apiGroups: [resource.k8s.io], resources: [deviceclasses, resourceclaims, resourceslices], verbs: [list, watch]}
{{- range .SidecarRules}}
- {{json .}}
{{- end}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "multipass-autoscaler:cluster-autoscaler"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "multipass-autoscaler:cluster-autoscaler"}
subjects:
- {kind: ServiceAccount, name: cluster-autoscaler, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: "multipass-autoscaler:cluster-autoscaler", namespace: {{json .Namespace}}}
rules:
# The priority expander lists and watches.
- {apiGroups: [""], resources: [configmaps], verbs: [create, list, watch]}
- {apiGroups: [""], resources: [configmaps], resourceNames: [{{json .Status}}], verbs: [get, update, delete]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{json .Lease}}], verbs: [get, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: "multipass-autoscaler:cluster-autoscaler", namespace: {{json .Namespace}}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "multipass-autoscaler:cluster-autoscaler"}
subjects:
- {kind: ServiceAccount, name: cluster-autoscaler, namespace: kube-system}
---
apiVersion: v1
kind: Secret
metadata: {name: cluster-autoscaler-provider, namespace: kube-system}
data: {{json .Files}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cluster-autoscaler, namespace: kube-system}
spec:
  replicas: 1
  # Never two at once, so that it needs no leader election.
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: cluster-autoscaler}
  template:
    metadata:
      labels: {app.kubernetes.io/name: cluster-autoscaler}
      annotations:
        # It reads the Secret only at its start, so new content has to replace the pod.
        multipass-autoscaler.io/connection: {{json .Digest}}
    spec:
      serviceAccountName: cluster-autoscaler
      priorityClassName: system-cluster-critical
      # It works before the pod network does, whose own pods may be waiting for a worker.
      hostNetwork: true
      nodeSelector: {node-role.kubernetes.io/control-plane: ""}
      tolerations:
      - operator: Exists
      securityContext: {runAsUser: 65532, runAsNonRoot: true, fsGroup: 65532}
      containers:
      - name: cluster-autoscaler
        image: {{json .Image}}
        imagePullPolicy: IfNotPresent
        command: [/cluster-autoscaler]
        args: {{json .Args}}
{{- with .Endpoint}}
        # Before kube-proxy has started, a request through the API server's Service hangs for 30 s.
        env:
        - {name: KUBERNETES_SERVICE_HOST, value: {{json .}}}
        - {name: KUBERNETES_SERVICE_PORT, value: "6443"}
{{- end}}
        terminationMessagePolicy: FallbackToLogsOnError
        resources:
          requests: {cpu: 50m, memory: 100Mi}
        securityContext:
          readOnlyRootFilesystem: true
          allowPrivilegeEscalation: false
          capabilities:
            drop: [ALL]
        volumeMounts:
        - {name: provider, mountPath: {{json .Directory}}, readOnly: true}
{{- with .Sidecar}}
      - {{json .}}
{{- end}}
      volumes:
      - name: provider
        secret: {secretName: cluster-autoscaler-provider, defaultMode: 0440}
