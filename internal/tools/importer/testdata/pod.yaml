# A pod with all that a real one has. APP, NODE and NUMBER are filled in. Nothing with the word canary may be imported.
apiVersion: v1
kind: Pod
metadata:
  annotations:
    checksum/config: canary-5f1e0c9a7b3d4e2f8a6c1b0d9e7f3a5c2b4d6e8f0a1c3e5b7d9f2a4c6e8b0d1f
    cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes: scratch
    cni.projectcalico.org/podIP: canary-NUMBER
    prometheus.io/scrape: "true"
  creationTimestamp: "2026-11-03T09:12:41Z"
  generateName: APP-7d9c6b5f4-
  labels: {app: APP, pod-template-hash: 7d9c6b5f4, team: canary-team, version: canary-2.14.0}
  name: APP-7d9c6b5f4-NUMBER
  namespace: shop
  ownerReferences:
  - {apiVersion: apps/v1, blockOwnerDeletion: true, controller: true, kind: ReplicaSet, name: APP-7d9c6b5f4, uid: canary-uid}
  resourceVersion: "48211NUMBER"
  uid: canary-3f2b8c1d-9e4a-4b7c-NUMBER
spec:
  containers:
  - args: [--listen=:8080, --token=canary-argument]
    command: [/bin/sh, -c, "echo canary-command\nexec /srv/app \"$@\"\n"]
    env:
    - {name: PASSWORD, value: canary-password}
    - {name: LOG_LEVEL, value: info}
    - {name: DATABASE_URL, valueFrom: {secretKeyRef: {key: url, name: canary-database}}}
    - {name: POD_IP, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: status.podIP}}}
    - {name: OTEL_EXPORTER_OTLP_ENDPOINT, value: "http://canary-collector.monitoring.svc:4317"}
    envFrom: [{secretRef: {name: canary-environment}}]
    image: registry.example.com/canary/app:2.14.0
    imagePullPolicy: IfNotPresent
    livenessProbe: {failureThreshold: 3, httpGet: {path: /canary, port: http, scheme: HTTP}, periodSeconds: 10, timeoutSeconds: 1}
    name: app
    ports: [{containerPort: 8080, name: canary-http, protocol: TCP}]
    readinessProbe: {failureThreshold: 3, httpGet: {path: /canary, port: http, scheme: HTTP}, periodSeconds: 5, timeoutSeconds: 1}
    resources: {limits: {memory: 512Mi}, requests: {cpu: 100m, memory: 256Mi}}
    securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, readOnlyRootFilesystem: true}
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
    volumeMounts:
    - {mountPath: /canary/scratch, name: scratch}
    - {mountPath: /var/run/secrets/kubernetes.io/serviceaccount, name: kube-api-access-NUMBER, readOnly: true}
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  imagePullSecrets: [{name: canary-registry}]
  nodeName: NODE
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Always
  schedulerName: default-scheduler
  serviceAccount: canary-account
  serviceAccountName: canary-account
  terminationGracePeriodSeconds: 30
  tolerations:
  - {effect: NoExecute, key: node.kubernetes.io/not-ready, operator: Exists, tolerationSeconds: 300}
  - {effect: NoExecute, key: node.kubernetes.io/unreachable, operator: Exists, tolerationSeconds: 300}
  topologySpreadConstraints:
  - {labelSelector: {matchLabels: {app: APP}}, maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: ScheduleAnyway}
  volumes:
  - {emptyDir: {}, name: scratch}
  - {hostPath: {path: /canary/logs, type: Directory}, name: logs}
  - {name: canary-keys, secret: {defaultMode: 420, secretName: canary-keys}}
  - name: kube-api-access-NUMBER
    projected:
      defaultMode: 420
      sources:
      - serviceAccountToken: {expirationSeconds: 3607, path: token}
      - configMap: {items: [{key: ca.crt, path: ca.crt}], name: kube-root-ca.crt}
      - downwardAPI: {items: [{fieldRef: {apiVersion: v1, fieldPath: metadata.namespace}, path: namespace}]}
status:
  conditions:
  - {lastProbeTime: null, lastTransitionTime: "2026-11-03T09:12:44Z", status: "True", type: PodReadyToStartContainers}
  - {lastProbeTime: null, lastTransitionTime: "2026-11-03T09:12:41Z", status: "True", type: Initialized}
  - {lastProbeTime: null, lastTransitionTime: "2026-11-03T09:12:52Z", status: "True", type: Ready}
  - {lastProbeTime: null, lastTransitionTime: "2026-11-03T09:12:52Z", status: "True", type: ContainersReady}
  - {lastProbeTime: null, lastTransitionTime: "2026-11-03T09:12:41Z", status: "True", type: PodScheduled}
  containerStatuses:
  - containerID: containerd://canary9b1d3f5a7c2e4b6d8f0a1c3e5b7d9f2a4c6e8b0d1f5f1e0c9a7b3d4NUMBER
    image: registry.example.com/canary/app:2.14.0
    imageID: registry.example.com/canary/app@sha256:0a1c3e5b7d9f2a4c6e8b0d1f5f1e0c9a7b3d4e2f8a6c1b0d9e7f3a5c2b4d6e8f
    lastState: {}
    name: app
    ready: true
    resources: {limits: {memory: 512Mi}, requests: {cpu: 100m, memory: 256Mi}}
    restartCount: 0
    started: true
    state: {running: {startedAt: "2026-11-03T09:12:43Z"}}
  hostIP: 10.0.17.4
  hostIPs: [{ip: 10.0.17.4}]
  phase: Running
  podIP: 10.0.21.90
  podIPs: [{ip: 10.0.21.90}]
  qosClass: Burstable
  startTime: "2026-11-03T09:12:41Z"
