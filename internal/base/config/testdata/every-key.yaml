cluster: lab
kubeconfig: admin.conf
context: admin@lab
listen: "[::1]:8086"
advertiseAddress: host.example.com
kubernetesVersion: "1.33.4"
image: "24.04"
budget: {cpus: 16, memory: 12Gi, disk: 1Ti}
controlPlane: {cpus: 3, memory: 3Gi, disk: 12Gi}
nodeGroups:
- name: batch
  min: 1
  max: 1000
  cpus: 4
  memory: 1.5G
  disk: 20Gi
  image: "22.04"
  labels: {tier: batch, node-role.kubernetes.io/worker: ""}
  taints: ["dedicated=batch:NoSchedule", "example.com/spot:NoExecute"]
  pricePerHour: 0.02
  standby: {running: 1, suspended: 3, stopped: 2, asleep: 4}
  mounts:
    it's "$HOME": /my src
  cloudInit:
    package_update: no
    runcmd:
    - [echo, y, 1.30, 5]
    write_files:
    - path: /etc/motd
      permissions: "644"
      content: |
        one
        $two
  autoscaling: {scaleDownUtilizationThreshold: 0.4, scaleDownUnneededTime: 90s, scaleDownUnreadyTime: 1h}
- name: baked
  image: file:///images/node.img
  join: false
- name: gpu
  zones: [a, b]
  resources: {nvidia.com/gpu: 1, hugepages-2Mi: 128Mi}
  maxPods: 29
  reserved: {cpu: 100m, memory: 300Mi}
  arch: arm64
  bootTime: 90s
  autoscaling: {scaleDownGpuUtilizationThreshold: 0.3, maxNodeProvisionTime: 5m, zeroOrMaxNodeScaling: true, ignoreDaemonSetsUtilization: true}
kubeadm:
  endpoint: 192.168.252.2:6443
  tokenFile: token
  caCertHash: sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
  initArgs: [--skip-phases=addon/kube-proxy]
  joinArgs: [--ignore-preflight-errors=Swap]
  kubeletArgs: {max-pods: 50}
  patches:
    kubeletconfiguration+merge.yaml: "maxParallelImagePulls: 2"
  config: |
    apiVersion: kubeproxy.config.k8s.io/v1alpha1
    kind: KubeProxyConfiguration
    mode: nftables
preloadImages: [docker.io/library/nginx:1.27]
mirrors:
  ubuntu: http://mirror.example.com/ubuntu
  kubernetes: https://mirror.example.com/k8s
  github: https://mirror.example.com/github
  registries: {docker.io: "https://mirror.example.com:5000"}
proxy:
  http: http://proxy.example.com:3128
  https: http://proxy.example.com:3128
  noProxy: [.example.com, 10.0.0.0/8]
registry: {push: "127.0.0.1:5001", cacheSize: 2Gi}
cni: none
loadBalancer: false
ingress: true
manifests: [cni.yaml]
autoscaler:
  deploy: false
  defaults: upstream
  version: ""
  image: registry.k8s.io/autoscaling/cluster-autoscaler:v1.33.6
  flags: {expander: price, v: 4}
multipass:
  command: /snap/bin/multipass
  parallelism: 2
  clone: false
  timeouts: {launch: 20m, command: 30s}
endpoints:
  enabled: true
  sidecar: true
  image: example.com/multipass-autoscaler:1
  resync: 1m
  preset: lokomotive
  rules:
  - {name: lan, nodeSelector: tier=batch, interface: ens3, address: true, labels: {zone: lan}, profiles: []}
metrics: {listen: ":9090"}
