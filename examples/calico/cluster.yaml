# A cluster with Calico, in which every worker is firewalled from the moment it registers:
#
#   multipass-autoscaler --config examples/calico/cluster.yaml up
#   kubectl get hostendpoints.crd.projectcalico.org --show-labels --watch
cluster: calico

cni: none
manifests:
# Calico takes the pod range from kubeadm's configuration.
- https://raw.githubusercontent.com/projectcalico/calico/v3.32.1/manifests/calico.yaml
- host-policy.yaml

nodeGroups:
- name: small
  max: 3

endpoints:
  rules:
  - name: worker
    labels: {role: worker}
  # No policy selects this endpoint. It lets the workers' policy name the control plane as a source.
  - name: control-plane
    nodeSelector: node-role.kubernetes.io/control-plane
    labels: {role: control-plane}
