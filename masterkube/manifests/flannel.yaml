# Flannel only routes between nodes and masquerades. containerd writes each node's CNI configuration
# from its pod range, so a new node's first pod does not wait for this DaemonSet.
apiVersion: v1
kind: ServiceAccount
metadata: {name: flannel, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "multipass-autoscaler:flannel"}
rules:
- {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "multipass-autoscaler:flannel"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "multipass-autoscaler:flannel"}
subjects:
- {kind: ServiceAccount, name: flannel, namespace: kube-system}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: flannel, namespace: kube-system}
data:
  net-conf.json: |
    {"Network": {{json .Pods}}, "Backend": {"Type": "vxlan"}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: flannel, namespace: kube-system}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: flannel}
  template:
    metadata:
      labels: {app.kubernetes.io/name: flannel}
    spec:
      serviceAccountName: flannel
      priorityClassName: system-node-critical
      hostNetwork: true
      nodeSelector: {kubernetes.io/os: linux}
      tolerations:
      - operator: Exists
      containers:
      - name: flannel
        image: {{json .Image}}
        command: [/opt/bin/flanneld, --kube-subnet-mgr, --ip-masq{{if .Bridged}}, "--iface=$(NODE_ADDRESS)"{{end}}]
        env:
        {{- if .Bridged}}
        - name: NODE_ADDRESS
          valueFrom:
            fieldRef: {fieldPath: status.hostIP}
        {{- end}}
        - name: NODE_NAME
          valueFrom:
            fieldRef: {fieldPath: spec.nodeName}
        # Straight to the API server, because its Service works only once kube-proxy has started.
        - {name: KUBERNETES_SERVICE_HOST, value: {{json .Endpoint}}}
        - {name: KUBERNETES_SERVICE_PORT, value: "6443"}
        resources:
          requests: {cpu: 50m, memory: 50Mi}
        securityContext:
          capabilities:
            add: [NET_ADMIN, NET_RAW]
        volumeMounts:
        - {name: config, mountPath: /etc/kube-flannel, readOnly: true}
        - {name: state, mountPath: /run/flannel}
        - {name: iptables-lock, mountPath: /run/xtables.lock}
      volumes:
      - name: config
        configMap: {name: flannel}
      - name: state
        hostPath: {path: /run/flannel, type: DirectoryOrCreate}
      - name: iptables-lock
        hostPath: {path: /run/xtables.lock, type: FileOrCreate}
