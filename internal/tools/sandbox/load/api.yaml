apiVersion: v1
kind: Service
metadata: {name: sandbox-metrics, namespace: kube-system}
spec: {type: ExternalName, externalName: 127.0.0.1}
{{- range .Versions}}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: {{json (print . ".metrics.k8s.io")}}}
spec:
  group: metrics.k8s.io
  version: {{json .}}
  groupPriorityMinimum: 100
  versionPriority: 100
  service: {name: sandbox-metrics, namespace: kube-system, port: {{json $.Port}}}
  # The certificate is for loopback, and not for the Service's name.
  insecureSkipTLSVerify: true
{{- end}}
