# Routes HTTP to the app of hpa.yaml through Envoy Gateway, which must be installed first.
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: EnvoyProxy
metadata: {name: node-port}
spec:
  provider:
    type: Kubernetes
    kubernetes:
      # Reachable at the control plane's address, whichever worker runs the proxy.
      envoyService: {type: NodePort, externalTrafficPolicy: Cluster}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: envoy}
spec:
  controllerName: gateway.envoyproxy.io/gatewayclass-controller
  parametersRef: {group: gateway.envoyproxy.io, kind: EnvoyProxy, name: node-port, namespace: default}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: web}
spec:
  gatewayClassName: envoy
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
