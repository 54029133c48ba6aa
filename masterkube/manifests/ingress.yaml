# Traefik, for Ingress and Gateway API. It runs on the control plane, where it keeps no worker from being removed.
apiVersion: v1
kind: ServiceAccount
metadata: {name: ingress, namespace: multipass-autoscaler}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "multipass-autoscaler:ingress"}
rules:
- {apiGroups: [""], resources: [namespaces, nodes, services, secrets, configmaps], verbs: [get, list, watch]}
- {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
- {apiGroups: [networking.k8s.io], resources: [ingresses, ingressclasses], verbs: [get, list, watch]}
- {apiGroups: [networking.k8s.io], resources: [ingresses/status], verbs: [update]}
- {apiGroups: [gateway.networking.k8s.io], resources: ["*"], verbs: [get, list, watch]}
- {apiGroups: [gateway.networking.k8s.io], resources: ["*/status"], verbs: [update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "multipass-autoscaler:ingress"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "multipass-autoscaler:ingress"}
subjects:
- {kind: ServiceAccount, name: ingress, namespace: multipass-autoscaler}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: ingress, namespace: multipass-autoscaler}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: traefik}
  template:
    metadata:
      labels: {app.kubernetes.io/name: traefik}
    spec:
      serviceAccountName: ingress
      priorityClassName: system-cluster-critical
      nodeSelector: {node-role.kubernetes.io/control-plane: ""}
      tolerations:
      - {key: node-role.kubernetes.io/control-plane, operator: Exists}
      securityContext:
        # A Gateway's listener must have the port of an entry point, and people write 80 and 443.
        sysctls: [{name: net.ipv4.ip_unprivileged_port_start, value: "80"}]
      containers:
      - name: traefik
        image: docker.io/library/traefik:v3.7.1
        command: [traefik]
        args:
        - --global.checknewversion=false
        - --global.sendanonymoususage=false
        - --entrypoints.web.address=:80
        - --entrypoints.websecure.address=:443
        - --entrypoints.websecure.http.tls=true
        - --ping=true
        # By default it would send requests to a pod for two seconds after that has begun to end.
        - --providers.providersthrottleduration=100ms
        - --providers.kubernetesingress.ingressendpoint.publishedservice=multipass-autoscaler/ingress
{{- if not .Default}}
        - --providers.kubernetesingress.ingressclass=multipass
{{- end}}
        # A Traefik of the user's has the same controller name.
        - --providers.kubernetesgateway.labelselector=app.kubernetes.io/managed-by=multipass-autoscaler
        - --providers.kubernetesgateway.statusaddress.service.name=ingress
        - --providers.kubernetesgateway.statusaddress.service.namespace=multipass-autoscaler
        readinessProbe:
          httpGet: {port: 8080, path: /ping}
          periodSeconds: 3
          timeoutSeconds: 3
        resources:
          requests: {cpu: 50m, memory: 60Mi}
        securityContext:
          runAsUser: 65532
          runAsNonRoot: true
          readOnlyRootFilesystem: true
          allowPrivilegeEscalation: false
          capabilities:
            drop: [ALL]
---
apiVersion: v1
kind: Service
metadata: {name: ingress, namespace: multipass-autoscaler}
spec:
  type: LoadBalancer
  selector: {app.kubernetes.io/name: traefik}
  ports:
  - {name: http, port: 80}
  - {name: https, port: 443}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: multipass
  annotations:
    ingressclass.kubernetes.io/is-default-class: {{json (print .Default)}}
spec: {controller: traefik.io/ingress-controller}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata:
  name: multipass
  labels: {app.kubernetes.io/managed-by: multipass-autoscaler}
spec: {controllerName: traefik.io/gateway-controller}
