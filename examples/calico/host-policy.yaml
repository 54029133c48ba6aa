# What may reach a worker's own processes. Calico drops the rest, but for its failsafe ports, SSH and BGP among them.
# Outgoing traffic is left to the endpoints' allow profile.
#
# calico.yaml installs no Calico API server, hence the group of the CRDs. With that server, write projectcalico.org/v3.
apiVersion: crd.projectcalico.org/v1
kind: GlobalNetworkPolicy
metadata:
  name: worker-ingress
spec:
  selector: has(multipass-autoscaler.io/endpoint) && role == 'worker'
  types: [Ingress]
  ingress:
  # The other nodes, as they come and go.
  - action: Allow
    source:
      selector: has(multipass-autoscaler.io/endpoint)
  # metrics-server reads the kubelet.
  - action: Allow
    protocol: TCP
    source:
      namespaceSelector: kubernetes.io/metadata.name == 'kube-system'
    destination:
      ports: [10250]
  - action: Allow
    protocol: ICMP
