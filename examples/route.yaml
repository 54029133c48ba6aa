# Routes HTTP to the app of hpa.yaml. It needs `ingress: true` in the config.
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: web}
spec:
  gatewayClassName: multipass
  listeners:
  - {name: http, protocol: HTTP, port: 80}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: burner}
spec:
  parentRefs: [{name: web}]
  rules:
  - backendRefs: [{name: burner, port: 80}]
