apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
# kubeadm insists on making a token. Each node gets one of its own instead.
bootstrapTokens:
- ttl: 1s
localAPIEndpoint: {advertiseAddress: {{json .Address}}}
nodeRegistration:
  name: {{json .Name}}
  kubeletExtraArgs: {{json .KubeletArgs}}
  imagePullSerial: false
patches: {directory: patches}
timeouts:
  kubeletHealthCheck: {{json .Boot}}
  controlPlaneComponentHealthCheck: {{json .Boot}}
  kubernetesAPICall: {{json .Call}}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
clusterName: {{json .Cluster}}
# The script puts the release of the guest's kubeadm here.
kubernetesVersion: installed
controlPlaneEndpoint: {{json (print .Endpoint ":6443")}}
# As long as the CA, because nobody upgrades a laptop's cluster once a year.
certificateValidityPeriod: 87600h
networking:
  podSubnet: {{json .Ranges.Pods}}
  serviceSubnet: {{json .Ranges.Services}}
