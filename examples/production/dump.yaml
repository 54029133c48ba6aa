# A made-up cluster, as `kubectl get -o yaml` prints one. It has no pods, to keep it short.
# Its 12 nodes are about 60% requested.
apiVersion: v1
items:
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      node.alpha.kubernetes.io/ttl: "0"
      volumes.kubernetes.io/controller-managed-attach-detach: "true"
    creationTimestamp: "2026-11-03T09:12:41Z"
    labels:
      beta.kubernetes.io/arch: amd64
      beta.kubernetes.io/instance-type: m6i.xlarge
      beta.kubernetes.io/os: linux
      eks.amazonaws.com/capacityType: ON_DEMAND
      eks.amazonaws.com/nodegroup: general
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: ip-10-0-26-246.eu-west-1.compute.internal
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: m6i.xlarge
      topology.kubernetes.io/region: eu-west-1
      topology.kubernetes.io/zone: eu-west-1a
    name: ip-10-0-26-246.eu-west-1.compute.internal
    resourceVersion: "17933677"
    uid: f28c105d-1fb1-4c23-90c1-92cfd3ac94af
  spec:
    providerID: aws:///eu-west-1a/i-04c123b1612dd272d
  status:
    addresses:
    - address: 10.0.26.246
      type: InternalIP
    - address: ip-10-0-26-246.eu-west-1.compute.internal
      type: Hostname
    allocatable:
      cpu: 3920m
      ephemeral-storage: "76163928346"
      hugepages-1Gi: "0"
      hugepages-2Mi: "0"
      memory: 15052904Ki
      pods: "58"
    capacity:
      cpu: "4"
      ephemeral-storage: 83808236Ki
      hugepages-1Gi: "0"
      hugepages-2Mi: "0"
      memory: 16069736Ki
      pods: "58"
    conditions:
    - lastHeartbeatTime: "2026-11-17T14:02:10Z"
      lastTransitionTime: "2026-11-03T09:12:41Z"
      message: kubelet is posting ready status
      reason: KubeletReady
      status: "True"
      type: Ready
    nodeInfo:
      architecture: amd64
      containerRuntimeVersion: containerd://2.1.4
      kubeletVersion: v1.34.1-eks-1a2b3c4
      operatingSystem: linux
      osImage: Amazon Linux 2023
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      node.alpha.kubernetes.io/ttl: "0"
      volumes.kubernetes.io/controller-managed-attach-detach: "true"
    creationTimestamp: "2026-11-03T09:12:41Z"
    labels:
      beta.kubernetes.io/arch: amd64
      beta.kubernetes.io/instance-type: m6i.xlarge
      beta.kubernetes.io/os: linux
      eks.amazonaws.com/capacityType: ON_DEMAND
      eks.amazonaws.com/nodegroup: general
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: ip-10-0-23-165.eu-west-1.compute.internal
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: m6i.xlarge
      topology.kubernetes.io/region: eu-west-1
      topology.kubernetes.io/zone: eu-west-1a
    name: ip-10-0-23-165.eu-west-1.compute.internal
    resourceVersion: "83517017"
    uid: 0f4205b4-907a-40c3-9012-f037b64ce422
  spec:
    providerID: aws:///eu-west-1a/i-01c17149d439536b3
  status:
    addresses:
    - address: 10.0.23.165
      type: InternalIP
    - address: ip-10-0-23-165.eu-west-1.compute.internal
      type: Hostname
    allocatable:
      cpu: 3920m
      ephemeral-storage: "76163928346"
      hugepages-1Gi: "0"
      hugepages-2Mi: "0"
      memory: 15052904Ki
      pods: "58"
    capacity:
      cpu: "4"
      ephemeral-storage: 83808236Ki
      hugepages-1Gi: "0"
      hugepages-2Mi: "0"
      memory: 16069736Ki
      pods: "58"
    conditions:
    - lastHeartbeatTime: "2026-11-17T14:02:10Z"
      lastTransitionTime: "2026-11-03T09:12:41Z"
      message: kubelet is posting ready status
      reason: KubeletReady
      status: "True"
      type: Ready
    nodeInfo:
      architecture: amd64
      containerRuntimeVersion: containerd://2.1.4
      kubeletVersion: v1.34.1-eks-1a2b3c4
      operatingSystem: linux
      osImage: Amazon Linux 2023
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      node.alpha.kubernetes.io/ttl: "0"
      volumes.kubernetes.io/controller-managed-attach-detach: "true"
    creationTimestamp: "2026-11-03T09:12:41Z"
    labels:
      beta.kubernetes.io/arch: amd64
      beta.kubernetes.io/instance-type: m6i.xlarge
      beta.kubernetes.io/os: linux
      eks.amazonaws.com/capacityType: ON_DEMAND
      eks.amazonaws.com/nodegroup: general
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: ip-10-0-22-131.eu-west-1.compute.internal
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: m6i.xlarge
      topology.kubernetes.io/region: eu-west-1
      topology.kubernetes.io/zone: eu-west-1a
    name: ip-10-0-22-131.eu-west-1.compute.internal
    resourceVersion: "25846520"
    uid: c1d3fcff-2a3a-44d4-ab0a-18e8830e07bc
  spec:
    providerID: aws:///eu-west-1a/i-0daeeb975729fae92
  status:
    addresses:
    - address: 10.0.22.131
      type: InternalIP
    - address: ip-10-0-22-131.eu-west-1.compute.internal
      type: Hostname
    allocatable:
      cpu: 3920m
      ephemeral-storage: "76163928346"
      hugepages-1Gi: "0"
      hugepages-2Mi: "0"
      memory: 15052904Ki
      pods: "58"
    capacity:
      cpu: "4"
      ephemeral-storage: 83808236Ki
      hugepages-1Gi: "0"
      hugepages-2Mi: "0"
      memory: 16069736Ki
      pods: "58"
    conditions:
    - lastHeartbeatTime: "2026-11-17T14:02:10Z"
      lastTransitionTime: "2026-11-03T09:12:41Z"
      message: kubelet is posting ready status
      reason: KubeletReady
      status: "True"
      type: Ready
    nodeInfo:
      architecture: amd64
      containerRuntimeVersion: containerd://2.1.4
      kubeletVersion: v1.34.1-eks-1a2b3c4
      operatingSystem: linux
      osImage: Amazon Linux 2023
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      node.alpha.kubernetes.io/ttl: "0"
      volumes.kubernetes.io/controller-managed-attach-detach: "true"
    creationTimestamp: "2026-11-03T09:12:41Z"
    labels:
      beta.kubernetes.io/arch: amd64
      beta.kubernetes.io/instance-type: m6i.xlarge
      beta.kubernetes.io/os: linux
      eks.amazonaws.com/capacityType: ON_DEMAND
      eks.amazonaws.com/nodegroup: general
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: ip-10-0-26-42.eu-west-1.compute.internal
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: m6i.xlarge
      topology.kubernetes.io/region: eu-west-1
      topology.kubernetes.io/zone: eu-west-1a
    name: ip-10-0-26-42.eu-west-1.compute.internal
    resourceVersion: "96856164"
    uid: d269a9a5-ae65-4f33-be3b-890b93f448b3
  spec:
    providerID: aws:///eu-west-1a/i-0fd12aabfe228f219
  status:
    addresses:
    - address: 10.0.26.42
      type: InternalIP
    - address: ip-10-0-26-42.eu-west-1.compute.internal
      type: Hostname
    allocatable:
      cpu: 3920m
      ephemeral-storage: "76163928346"
      hugepages-1Gi: "0"
      hugepages-2Mi: "0"
      memory: 15052904Ki
      pods: "58"
    capacity:
      cpu: "4"
      ephemeral-storage: 83808236Ki
      hugepages-1Gi: "0"
      hugepages-2Mi: "0"
      memory: 16069736Ki
      pods: "58"
    conditions:
    - lastHeartbeatTime: "2026-11-17T14:02:10Z"
      lastTransitionTime: "2026-11-03T09:12:41Z"
      message: kubelet is posting ready status
      reason: KubeletReady
      status: "True"
      type: Ready
    nodeInfo:
      architecture: amd64
      containerRuntimeVersion: containerd://2.1.4
      kubeletVersion: v1.34.1-eks-1a2b3c4
      operatingSystem: linux
      osImage: Amazon Linux 2023
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      node.alpha.kubernetes.io/ttl: "0"
      volumes.kubernetes.io/controller-managed-attach-detach: "true"
    creationTimestamp: "2026-11-03T09:12:41Z"
    labels:
      beta.kubernetes.io/arch: amd64
      beta.kubernetes.io/instance-type: m6i.xlarge
      beta.kubernetes.io/os: linux
      eks.amazonaws.com/capacityType: ON_DEMAND
      eks.amazonaws.com/nodegroup: general
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: ip-10-0-30-76.eu-west-1.compute.internal
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: m6i.xlarge
      topology.kubernetes.io/region: eu-west-1
      topology.kubernetes.io/zone: eu-west-1a
    name: ip-10-0-30-76.eu-west-1.compute.internal
    resourceVersion: "20815439"
    uid: 8ca81811-66d2-4876-b2fd-f2022a96fb1a
  spec:
    providerID: aws:///eu-west-1a/i-0cb0eb53f16947ccf
  status:
    addresses:
    - address: 10.0.30.76
      type: InternalIP
    - address: ip-10-0-30-76.eu-west-1.compute.internal
      type: Hostname
    allocatable:
      cpu: 3920m
      ephemeral-storage: "76163928346"
      hugepages-1Gi: "0"
      hugepages-2Mi: "0"
      memory: 15052904Ki
      pods: "58"
    capacity:
      cpu: "4"
      ephemeral-storage: 83808236Ki
      hugepages-1Gi: "0"
      hugepages-2Mi: "0"
      memory: 16069736Ki
      pods: "58"
    conditions:
    - lastHeartbeatTime: "2026-11-17T14:02:10Z"
      lastTransitionTime: "2026-11-03T09:12:41Z"
      message: kubelet is posting ready status
      reason: KubeletReady
      status: "True"
      type: Ready
    nodeInfo:
      architecture: amd64
      containerRuntimeVersion: containerd://2.1.4
      kubeletVersion: v1.34.1-eks-1a2b3c4
      operatingSystem: linux
      osImage: Amazon Linux 2023
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      node.alpha.kubernetes.io/ttl: "0"
      volumes.kubernetes.io/controller-managed-attach-detach: "true"
    creationTimestamp: "2026-11-03T09:12:41Z"
    labels:
      beta.kubernetes.io/arch: amd64
      beta.kubernetes.io/instance-type: m6i.xlarge
      beta.kubernetes.io/os: linux
      eks.amazonaws.com/capacityType: ON_DEMAND
      eks.amazonaws.com/nodegroup: general
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: ip-10-0-40-230.eu-west-1.compute.internal
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: m6i.xlarge
      topology.kubernetes.io/region: eu-west-1
      topology.kubernetes.io/zone: eu-west-1b
    name: ip-10-0-40-230.eu-west-1.compute.internal
    resourceVersion: "45265254"
    uid: 6b4013ef-254b-4c4e-810c-4759482c9cbc
  spec:
    providerID: aws:///eu-west-1b/i-04d8dbc74254770f5
  status:
    addresses:
    - address: 10.0.40.230
      type: InternalIP
    - address: ip-10-0-40-230.eu-west-1.compute.internal
      type: Hostname
    allocatable:
      cpu: 3920m
      ephemeral-storage: "76163928346"
      hugepages-1Gi: "0"
      hugepages-2Mi: "0"
      memory: 15052904Ki
      pods: "58"
    capacity:
      cpu: "4"
      ephemeral-storage: 83808236Ki
      hugepages-1Gi: "0"
      hugepages-2Mi: "0"
      memory: 16069736Ki
      pods: "58"
    conditions:
    - lastHeartbeatTime: "2026-11-17T14:02:10Z"
      lastTransitionTime: "2026-11-03T09:12:41Z"
      message: kubelet is posting ready status
      reason: KubeletReady
      status: "True"
      type: Ready
    nodeInfo:
      architecture: amd64
      containerRuntimeVersion: containerd://2.1.4
      kubeletVersion: v1.34.1-eks-1a2b3c4
      operatingSystem: linux
      osImage: Amazon Linux 2023
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      node.alpha.kubernetes.io/ttl: "0"
      volumes.kubernetes.io/controller-managed-attach-detach: "true"
    creationTimestamp: "2026-11-03T09:12:41Z"
    labels:
      beta.kubernetes.io/arch: amd64
      beta.kubernetes.io/instance-type: m6i.xlarge
      beta.kubernetes.io/os: linux
      eks.amazonaws.com/capacityType: ON_DEMAND
      eks.amazonaws.com/nodegroup: general
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: ip-10-0-43-160.eu-west-1.compute.internal
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: m6i.xlarge
      topology.kubernetes.io/region: eu-west-1
      topology.kubernetes.io/zone: eu-west-1b
    name: ip-10-0-43-160.eu-west-1.compute.internal
    resourceVersion: "31783965"
    uid: 0d75985d-99c9-4309-970d-c1951c2442f9
  spec:
    providerID: aws:///eu-west-1b/i-0a41ecccc3fc1626e
  status:
    addresses:
    - address: 10.0.43.160
      type: InternalIP
    - address: ip-10-0-43-160.eu-west-1.compute.internal
      type: Hostname
    allocatable:
      cpu: 3920m
      ephemeral-storage: "76163928346"
      hugepages-1Gi: "0"
      hugepages-2Mi: "0"
      memory: 15052904Ki
      pods: "58"
    capacity:
      cpu: "4"
      ephemeral-storage: 83808236Ki
      hugepages-1Gi: "0"
      hugepages-2Mi: "0"
      memory: 16069736Ki
      pods: "58"
    conditions:
    - lastHeartbeatTime: "2026-11-17T14:02:10Z"
      lastTransitionTime: "2026-11-03T09:12:41Z"
      message: kubelet is posting ready status
      reason: KubeletReady
      status: "True"
      type: Ready
    nodeInfo:
      architecture: amd64
      containerRuntimeVersion: containerd://2.1.4
      kubeletVersion: v1.34.1-eks-1a2b3c4
      operatingSystem: linux
      osImage: Amazon Linux 2023
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      node.alpha.kubernetes.io/ttl: "0"
      volumes.kubernetes.io/controller-managed-attach-detach: "true"
    creationTimestamp: "2026-11-03T09:12:41Z"
    labels:
      beta.kubernetes.io/arch: amd64
      beta.kubernetes.io/instance-type: m6i.xlarge
      beta.kubernetes.io/os: linux
      eks.amazonaws.com/capacityType: ON_DEMAND
      eks.amazonaws.com/nodegroup: general
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: ip-10-0-35-4.eu-west-1.compute.internal
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: m6i.xlarge
      topology.kubernetes.io/region: eu-west-1
      topology.kubernetes.io/zone: eu-west-1b
    name: ip-10-0-35-4.eu-west-1.compute.internal
    resourceVersion: "74477539"
    uid: 24e4e25a-15fc-499e-8fd5-8dbe7bdc968b
  spec:
    providerID: aws:///eu-west-1b/i-043b026c48bbf33fe
  status:
    addresses:
    - address: 10.0.35.4
      type: InternalIP
    - address: ip-10-0-35-4.eu-west-1.compute.internal
      type: Hostname
    allocatable:
      cpu: 3920m
      ephemeral-storage: "76163928346"
      hugepages-1Gi: "0"
      hugepages-2Mi: "0"
      memory: 15052904Ki
      pods: "58"
    capacity:
      cpu: "4"
      ephemeral-storage: 83808236Ki
      hugepages-1Gi: "0"
      hugepages-2Mi: "0"
      memory: 16069736Ki
      pods: "58"
    conditions:
    - lastHeartbeatTime: "2026-11-17T14:02:10Z"
      lastTransitionTime: "2026-11-03T09:12:41Z"
      message: kubelet is posting ready status
      reason: KubeletReady
      status: "True"
      type: Ready
    nodeInfo:
      architecture: amd64
      containerRuntimeVersion: containerd://2.1.4
      kubeletVersion: v1.34.1-eks-1a2b3c4
      operatingSystem: linux
      osImage: Amazon Linux 2023
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      node.alpha.kubernetes.io/ttl: "0"
      volumes.kubernetes.io/controller-managed-attach-detach: "true"
    creationTimestamp: "2026-11-03T09:12:41Z"
    labels:
      beta.kubernetes.io/arch: amd64
      beta.kubernetes.io/instance-type: m6i.xlarge
      beta.kubernetes.io/os: linux
      eks.amazonaws.com/capacityType: ON_DEMAND
      eks.amazonaws.com/nodegroup: general
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: ip-10-0-35-195.eu-west-1.compute.internal
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: m6i.xlarge
      topology.kubernetes.io/region: eu-west-1
      topology.kubernetes.io/zone: eu-west-1b
    name: ip-10-0-35-195.eu-west-1.compute.internal
    resourceVersion: "81483341"
    uid: 5464ecc2-80b0-408b-8770-24208aa4248c
  spec:
    providerID: aws:///eu-west-1b/i-0a8f506b40928b5b7
  status:
    addresses:
    - address: 10.0.35.195
      type: InternalIP
    - address: ip-10-0-35-195.eu-west-1.compute.internal
      type: Hostname
    allocatable:
      cpu: 3920m
      ephemeral-storage: "76163928346"
      hugepages-1Gi: "0"
      hugepages-2Mi: "0"
      memory: 15052904Ki
      pods: "58"
    capacity:
      cpu: "4"
      ephemeral-storage: 83808236Ki
      hugepages-1Gi: "0"
      hugepages-2Mi: "0"
      memory: 16069736Ki
      pods: "58"
    conditions:
    - lastHeartbeatTime: "2026-11-17T14:02:10Z"
      lastTransitionTime: "2026-11-03T09:12:41Z"
      message: kubelet is posting ready status
      reason: KubeletReady
      status: "True"
      type: Ready
    nodeInfo:
      architecture: amd64
      containerRuntimeVersion: containerd://2.1.4
      kubeletVersion: v1.34.1-eks-1a2b3c4
      operatingSystem: linux
      osImage: Amazon Linux 2023
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      node.alpha.kubernetes.io/ttl: "0"
      volumes.kubernetes.io/controller-managed-attach-detach: "true"
    creationTimestamp: "2026-11-03T09:12:41Z"
    labels:
      beta.kubernetes.io/arch: amd64
      beta.kubernetes.io/instance-type: m6i.xlarge
      beta.kubernetes.io/os: linux
      eks.amazonaws.com/capacityType: ON_DEMAND
      eks.amazonaws.com/nodegroup: general
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: ip-10-0-39-160.eu-west-1.compute.internal
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: m6i.xlarge
      topology.kubernetes.io/region: eu-west-1
      topology.kubernetes.io/zone: eu-west-1b
    name: ip-10-0-39-160.eu-west-1.compute.internal
    resourceVersion: "58940600"
    uid: 3a12917c-1a26-4889-b870-3800149e259b
  spec:
    providerID: aws:///eu-west-1b/i-067c76fb008f86beb
  status:
    addresses:
    - address: 10.0.39.160
      type: InternalIP
    - address: ip-10-0-39-160.eu-west-1.compute.internal
      type: Hostname
    allocatable:
      cpu: 3920m
      ephemeral-storage: "76163928346"
      hugepages-1Gi: "0"
      hugepages-2Mi: "0"
      memory: 15052904Ki
      pods: "58"
    capacity:
      cpu: "4"
      ephemeral-storage: 83808236Ki
      hugepages-1Gi: "0"
      hugepages-2Mi: "0"
      memory: 16069736Ki
      pods: "58"
    conditions:
    - lastHeartbeatTime: "2026-11-17T14:02:10Z"
      lastTransitionTime: "2026-11-03T09:12:41Z"
      message: kubelet is posting ready status
      reason: KubeletReady
      status: "True"
      type: Ready
    nodeInfo:
      architecture: amd64
      containerRuntimeVersion: containerd://2.1.4
      kubeletVersion: v1.34.1-eks-1a2b3c4
      operatingSystem: linux
      osImage: Amazon Linux 2023
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      node.alpha.kubernetes.io/ttl: "0"
      volumes.kubernetes.io/controller-managed-attach-detach: "true"
    creationTimestamp: "2026-11-03T09:12:41Z"
    labels:
      beta.kubernetes.io/arch: amd64
      beta.kubernetes.io/instance-type: c6i.2xlarge
      beta.kubernetes.io/os: linux
      eks.amazonaws.com/capacityType: SPOT
      eks.amazonaws.com/nodegroup: batch
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: ip-10-0-31-54.eu-west-1.compute.internal
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: c6i.2xlarge
      topology.kubernetes.io/region: eu-west-1
      topology.kubernetes.io/zone: eu-west-1a
      workload: batch
    name: ip-10-0-31-54.eu-west-1.compute.internal
    resourceVersion: "72164355"
    uid: 15bd448f-f261-49ed-be4c-5ce666c1494e
  spec:
    providerID: aws:///eu-west-1a/i-0a6f0fb23c6f5da2c
    taints:
    - effect: NoSchedule
      key: workload
      value: batch
  status:
    addresses:
    - address: 10.0.31.54
      type: InternalIP
    - address: ip-10-0-31-54.eu-west-1.compute.internal
      type: Hostname
    allocatable:
      cpu: 7910m
      ephemeral-storage: "76163928346"
      hugepages-1Gi: "0"
      hugepages-2Mi: "0"
      memory: 15052904Ki
      pods: "58"
    capacity:
      cpu: "8"
      ephemeral-storage: 83808236Ki
      hugepages-1Gi: "0"
      hugepages-2Mi: "0"
      memory: 16069736Ki
      pods: "58"
    conditions:
    - lastHeartbeatTime: "2026-11-17T14:02:10Z"
      lastTransitionTime: "2026-11-03T09:12:41Z"
      message: kubelet is posting ready status
      reason: KubeletReady
      status: "True"
      type: Ready
    nodeInfo:
      architecture: amd64
      containerRuntimeVersion: containerd://2.1.4
      kubeletVersion: v1.34.1-eks-1a2b3c4
      operatingSystem: linux
      osImage: Amazon Linux 2023
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      node.alpha.kubernetes.io/ttl: "0"
      volumes.kubernetes.io/controller-managed-attach-detach: "true"
    creationTimestamp: "2026-11-03T09:12:41Z"
    labels:
      beta.kubernetes.io/arch: amd64
      beta.kubernetes.io/instance-type: c6i.2xlarge
      beta.kubernetes.io/os: linux
      eks.amazonaws.com/capacityType: SPOT
      eks.amazonaws.com/nodegroup: batch
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: ip-10-0-21-47.eu-west-1.compute.internal
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: c6i.2xlarge
      topology.kubernetes.io/region: eu-west-1
      topology.kubernetes.io/zone: eu-west-1a
      workload: batch
    name: ip-10-0-21-47.eu-west-1.compute.internal
    resourceVersion: "13757254"
    uid: 804c25d6-4aff-4cd1-b678-bc8d40783f0a
  spec:
    providerID: aws:///eu-west-1a/i-0404e4fb440034d66
    taints:
    - effect: NoSchedule
      key: workload
      value: batch
  status:
    addresses:
    - address: 10.0.21.47
      type: InternalIP
    - address: ip-10-0-21-47.eu-west-1.compute.internal
      type: Hostname
    allocatable:
      cpu: 7910m
      ephemeral-storage: "76163928346"
      hugepages-1Gi: "0"
      hugepages-2Mi: "0"
      memory: 15052904Ki
      pods: "58"
    capacity:
      cpu: "8"
      ephemeral-storage: 83808236Ki
      hugepages-1Gi: "0"
      hugepages-2Mi: "0"
      memory: 16069736Ki
      pods: "58"
    conditions:
    - lastHeartbeatTime: "2026-11-17T14:02:10Z"
      lastTransitionTime: "2026-11-03T09:12:41Z"
      message: kubelet is posting ready status
      reason: KubeletReady
      status: "True"
      type: Ready
    nodeInfo:
      architecture: amd64
      containerRuntimeVersion: containerd://2.1.4
      kubeletVersion: v1.34.1-eks-1a2b3c4
      operatingSystem: linux
      osImage: Amazon Linux 2023
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    creationTimestamp: "2026-11-03T09:12:41Z"
    labels:
      app: cluster-autoscaler
    name: cluster-autoscaler
    namespace: kube-system
    resourceVersion: "42284650"
    uid: 4265bb31-5374-4902-9620-bf0dc38084a0
  spec:
    replicas: 1
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: cluster-autoscaler
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          app: cluster-autoscaler
      spec:
        containers:
        - command:
          - ./cluster-autoscaler
          - --cloud-provider=aws
          - --node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled,k8s.io/cluster-autoscaler/shop-prod
          - --balance-similar-node-groups
          - --expander=least-waste
          - --scale-down-utilization-threshold=0.5
          - --skip-nodes-with-local-storage=false
          - --skip-nodes-with-system-pods=false
          - --v=4
          image: registry.k8s.io/autoscaling/cluster-autoscaler:v1.34.6
          imagePullPolicy: IfNotPresent
          name: cluster-autoscaler
          resources:
            limits:
              memory: 600Mi
            requests:
              cpu: 100m
              memory: 600Mi
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        priorityClassName: system-cluster-critical
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        serviceAccountName: cluster-autoscaler
        terminationGracePeriodSeconds: 30
  status:
    availableReplicas: 1
    readyReplicas: 1
    replicas: 1
    updatedReplicas: 1
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    creationTimestamp: "2026-11-03T09:12:41Z"
    labels:
      app: coredns
    name: coredns
    namespace: kube-system
    resourceVersion: "83061791"
    uid: 0f977044-218e-4b7b-958d-cdb46b446806
  spec:
    replicas: 2
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: coredns
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          app: coredns
      spec:
        containers:
        - image: registry.example.com/eks/coredns:v1.12.3
          imagePullPolicy: IfNotPresent
          name: coredns
          resources:
            limits:
              memory: 70Mi
            requests:
              cpu: 100m
              memory: 70Mi
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        priorityClassName: system-cluster-critical
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        serviceAccountName: coredns
        terminationGracePeriodSeconds: 30
  status:
    availableReplicas: 2
    readyReplicas: 2
    replicas: 2
    updatedReplicas: 2
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    creationTimestamp: "2026-11-03T09:12:41Z"
    labels:
      app: renderer
    name: renderer
    namespace: reports
    resourceVersion: "57484087"
    uid: 9556585e-a997-4351-b54a-09cde5cfedfa
  spec:
    replicas: 6
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: renderer
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          app: renderer
      spec:
        containers:
        - env:
          - name: LOG_LEVEL
            value: info
          - name: DATABASE_URL
            valueFrom:
              secretKeyRef:
                key: url
                name: renderer-database
          image: registry.example.com/shop/renderer:2.14.0
          imagePullPolicy: IfNotPresent
          name: renderer
          ports:
          - containerPort: 8080
            name: http
            protocol: TCP
          readinessProbe:
            httpGet:
              path: /healthz
              port: http
              scheme: HTTP
            periodSeconds: 10
          resources:
            limits:
              memory: 2Gi
            requests:
              cpu: 1500m
              memory: 2Gi
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        nodeSelector:
          workload: batch
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        serviceAccountName: renderer
        terminationGracePeriodSeconds: 30
        tolerations:
        - effect: NoSchedule
          key: workload
          operator: Equal
          value: batch
  status:
    availableReplicas: 6
    readyReplicas: 6
    replicas: 6
    updatedReplicas: 6
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    creationTimestamp: "2026-11-03T09:12:41Z"
    labels:
      app: api
    name: api
    namespace: shop
    resourceVersion: "79358465"
    uid: e0cfab4c-eaef-44d2-93bf-6d016bae4b5b
  spec:
    replicas: 20
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: api
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          app: api
      spec:
        containers:
        - env:
          - name: LOG_LEVEL
            value: info
          - name: DATABASE_URL
            valueFrom:
              secretKeyRef:
                key: url
                name: api-database
          image: registry.example.com/shop/api:2.14.0
          imagePullPolicy: IfNotPresent
          name: api
          ports:
          - containerPort: 8080
            name: http
            protocol: TCP
          readinessProbe:
            httpGet:
              path: /healthz
              port: http
              scheme: HTTP
            periodSeconds: 10
          resources:
            limits:
              memory: 768Mi
            requests:
              cpu: 250m
              memory: 768Mi
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        serviceAccountName: api
        terminationGracePeriodSeconds: 30
        topologySpreadConstraints:
        - labelSelector:
            matchLabels:
              app: api
          maxSkew: 1
          topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: ScheduleAnyway
  status:
    availableReplicas: 20
    readyReplicas: 20
    replicas: 20
    updatedReplicas: 20
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    creationTimestamp: "2026-11-03T09:12:41Z"
    labels:
      app: checkout
    name: checkout
    namespace: shop
    resourceVersion: "77330181"
    uid: 86048719-26de-4fdb-8825-ae562179b37d
  spec:
    replicas: 10
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: checkout
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          app: checkout
      spec:
        containers:
        - env:
          - name: LOG_LEVEL
            value: info
          - name: DATABASE_URL
            valueFrom:
              secretKeyRef:
                key: url
                name: checkout-database
          image: registry.example.com/shop/checkout:2.14.0
          imagePullPolicy: IfNotPresent
          name: checkout
          ports:
          - containerPort: 8080
            name: http
            protocol: TCP
          readinessProbe:
            httpGet:
              path: /healthz
              port: http
              scheme: HTTP
            periodSeconds: 10
          resources:
            limits:
              memory: 1Gi
            requests:
              cpu: 400m
              memory: 1Gi
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        priorityClassName: revenue
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        serviceAccountName: checkout
        terminationGracePeriodSeconds: 30
  status:
    availableReplicas: 10
    readyReplicas: 10
    replicas: 10
    updatedReplicas: 10
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    creationTimestamp: "2026-11-03T09:12:41Z"
    labels:
      app: mailer
    name: mailer
    namespace: shop
    resourceVersion: "78524460"
    uid: c6c91b92-70ac-46ac-9f70-301704c9d78d
  spec:
    replicas: 10
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: mailer
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          app: mailer
      spec:
        containers:
        - env:
          - name: LOG_LEVEL
            value: info
          - name: DATABASE_URL
            valueFrom:
              secretKeyRef:
                key: url
                name: mailer-database
          image: registry.example.com/shop/mailer:2.14.0
          imagePullPolicy: IfNotPresent
          name: mailer
          ports:
          - containerPort: 8080
            name: http
            protocol: TCP
          readinessProbe:
            httpGet:
              path: /healthz
              port: http
              scheme: HTTP
            periodSeconds: 10
          resources:
            limits:
              memory: 256Mi
            requests:
              cpu: 150m
              memory: 256Mi
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        serviceAccountName: mailer
        terminationGracePeriodSeconds: 30
  status:
    availableReplicas: 10
    readyReplicas: 10
    replicas: 10
    updatedReplicas: 10
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    creationTimestamp: "2026-11-03T09:12:41Z"
    labels:
      app: web
    name: web
    namespace: shop
    resourceVersion: "34576324"
    uid: cc966f46-c6aa-4d55-8101-b8119bca3cb7
  spec:
    replicas: 30
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: web
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          app: web
      spec:
        containers:
        - env:
          - name: LOG_LEVEL
            value: info
          - name: DATABASE_URL
            valueFrom:
              secretKeyRef:
                key: url
                name: web-database
          image: registry.example.com/shop/web:2.14.0
          imagePullPolicy: IfNotPresent
          name: web
          ports:
          - containerPort: 8080
            name: http
            protocol: TCP
          readinessProbe:
            httpGet:
              path: /healthz
              port: http
              scheme: HTTP
            periodSeconds: 10
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 300m
              memory: 512Mi
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        serviceAccountName: web
        terminationGracePeriodSeconds: 30
        topologySpreadConstraints:
        - labelSelector:
            matchLabels:
              app: web
          maxSkew: 1
          topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: ScheduleAnyway
  status:
    availableReplicas: 30
    readyReplicas: 30
    replicas: 30
    updatedReplicas: 30
- apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    creationTimestamp: "2026-11-03T09:12:41Z"
    labels:
      app: cache
    name: cache
    namespace: shop
    resourceVersion: "30106149"
    uid: 9e7d6b37-7936-4536-a43d-35702c1eea1f
  spec:
    podManagementPolicy: Parallel
    replicas: 3
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: cache
    serviceName: cache
    template:
      metadata:
        labels:
          app: cache
      spec:
        affinity:
          podAntiAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
            - labelSelector:
                matchLabels:
                  app: cache
              topologyKey: kubernetes.io/hostname
        containers:
        - env:
          - name: LOG_LEVEL
            value: info
          - name: DATABASE_URL
            valueFrom:
              secretKeyRef:
                key: url
                name: cache-database
          image: registry.example.com/shop/cache:2.14.0
          imagePullPolicy: IfNotPresent
          name: cache
          ports:
          - containerPort: 8080
            name: http
            protocol: TCP
          readinessProbe:
            httpGet:
              path: /healthz
              port: http
              scheme: HTTP
            periodSeconds: 10
          resources:
            limits:
              memory: 2Gi
            requests:
              cpu: 250m
              memory: 2Gi
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        serviceAccountName: cache
        terminationGracePeriodSeconds: 30
  status:
    availableReplicas: 3
    readyReplicas: 3
    replicas: 3
    updatedReplicas: 3
- apiVersion: apps/v1
  kind: DaemonSet
  metadata:
    creationTimestamp: "2026-11-03T09:12:41Z"
    labels:
      app: aws-node
    name: aws-node
    namespace: kube-system
    resourceVersion: "26151306"
    uid: aead44b0-5373-40e5-8fcf-31ca8e752fdf
  spec:
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: aws-node
    template:
      metadata:
        labels:
          app: aws-node
      spec:
        containers:
        - image: registry.example.com/eks/aws-node:v1
          imagePullPolicy: IfNotPresent
          name: aws-node
          resources:
            requests:
              cpu: 50m
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        hostNetwork: true
        priorityClassName: system-node-critical
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        serviceAccountName: aws-node
        terminationGracePeriodSeconds: 30
        tolerations:
        - operator: Exists
  status:
    currentNumberScheduled: 12
    desiredNumberScheduled: 12
    numberMisscheduled: 0
    numberReady: 12
- apiVersion: apps/v1
  kind: DaemonSet
  metadata:
    creationTimestamp: "2026-11-03T09:12:41Z"
    labels:
      app: kube-proxy
    name: kube-proxy
    namespace: kube-system
    resourceVersion: "79571586"
    uid: c8c614b2-7b84-44d1-8e31-704187ddaeb7
  spec:
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: kube-proxy
    template:
      metadata:
        labels:
          app: kube-proxy
      spec:
        containers:
        - image: registry.example.com/eks/kube-proxy:v1
          imagePullPolicy: IfNotPresent
          name: kube-proxy
          resources:
            requests:
              cpu: 100m
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        hostNetwork: true
        priorityClassName: system-node-critical
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        serviceAccountName: kube-proxy
        terminationGracePeriodSeconds: 30
        tolerations:
        - operator: Exists
  status:
    currentNumberScheduled: 12
    desiredNumberScheduled: 12
    numberMisscheduled: 0
    numberReady: 12
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    creationTimestamp: "2026-11-03T09:12:41Z"
    name: coredns
    namespace: kube-system
    resourceVersion: "24241764"
    uid: 3f9d52f9-0e8b-4c94-8f6f-915fe21b37ca
  spec:
    maxUnavailable: 1
    selector:
      matchLabels:
        app: coredns
  status:
    currentHealthy: 2
    desiredHealthy: 1
    disruptionsAllowed: 1
    expectedPods: 2
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    creationTimestamp: "2026-11-03T09:12:41Z"
    name: api
    namespace: shop
    resourceVersion: "35676674"
    uid: 1905d591-c5b2-475a-8acd-8be146e40990
  spec:
    maxUnavailable: 20%
    selector:
      matchLabels:
        app: api
  status:
    currentHealthy: 20
    desiredHealthy: 16
    disruptionsAllowed: 4
    expectedPods: 20
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    creationTimestamp: "2026-11-03T09:12:41Z"
    name: cache
    namespace: shop
    resourceVersion: "78144218"
    uid: c28ee907-0722-45c2-8fcd-7f4073c1cd2c
  spec:
    maxUnavailable: 1
    selector:
      matchLabels:
        app: cache
  status:
    currentHealthy: 3
    desiredHealthy: 2
    disruptionsAllowed: 1
    expectedPods: 3
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    creationTimestamp: "2026-11-03T09:12:41Z"
    name: checkout
    namespace: shop
    resourceVersion: "18505221"
    uid: f92e2339-9cce-4098-935b-6a437178ba0a
  spec:
    minAvailable: 8
    selector:
      matchLabels:
        app: checkout
  status:
    currentHealthy: 10
    desiredHealthy: 8
    disruptionsAllowed: 2
    expectedPods: 10
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    creationTimestamp: "2026-11-03T09:12:41Z"
    name: web
    namespace: shop
    resourceVersion: "77854192"
    uid: b156d1ad-330c-46a3-831d-03bf9b2bd6c0
  spec:
    maxUnavailable: 20%
    selector:
      matchLabels:
        app: web
  status:
    currentHealthy: 30
    desiredHealthy: 24
    disruptionsAllowed: 6
    expectedPods: 30
- apiVersion: autoscaling/v2
  kind: HorizontalPodAutoscaler
  metadata:
    creationTimestamp: "2026-11-03T09:12:41Z"
    name: web
    namespace: shop
    resourceVersion: "47203213"
    uid: ceaf4915-8885-44e8-8216-858f73ccef03
  spec:
    maxReplicas: 90
    metrics:
    - resource:
        name: cpu
        target:
          averageUtilization: 70
          type: Utilization
      type: Resource
    minReplicas: 10
    scaleTargetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: web
  status:
    currentMetrics:
    - resource:
        current:
          averageUtilization: 68
          averageValue: 205m
        name: cpu
      type: Resource
    currentReplicas: 30
    desiredReplicas: 30
- apiVersion: scheduling.k8s.io/v1
  description: Services without which nobody can pay.
  kind: PriorityClass
  metadata:
    creationTimestamp: "2026-11-03T09:12:41Z"
    name: revenue
    resourceVersion: "74160948"
    uid: b2fff17b-3f66-4ede-b106-37ce81fc069e
  preemptionPolicy: PreemptLowerPriority
  value: 10000
- apiVersion: v1
  data:
    status: |
      time: 2026-11-17 14:02:31.402118773 +0000 UTC
      autoscalerStatus: Running
      clusterWide:
        health:
          status: Healthy
          nodeCounts:
            registered:
              total: 12
              ready: 12
              notStarted: 0
            longUnregistered: 0
            unregistered: 0
        scaleUp:
          status: NoActivity
        scaleDown:
          status: NoCandidates
      nodeGroups:
      - name: eks-batch-f132bf2d-e040-415c-a064-a11485f1115b
        health:
          status: Healthy
          nodeCounts:
            registered:
              total: 2
              ready: 2
              notStarted: 0
            longUnregistered: 0
            unregistered: 0
          cloudProviderTarget: 2
          minSize: 0
          maxSize: 10
        scaleUp:
          status: NoActivity
        scaleDown:
          status: NoCandidates
      - name: eks-general-8f3c4be3-ec3b-4605-8274-a3ebed84e91e
        health:
          status: Healthy
          nodeCounts:
            registered:
              total: 10
              ready: 10
              notStarted: 0
            longUnregistered: 0
            unregistered: 0
          cloudProviderTarget: 10
          minSize: 4
          maxSize: 30
        scaleUp:
          status: NoActivity
        scaleDown:
          status: NoCandidates
  kind: ConfigMap
  metadata:
    creationTimestamp: "2026-11-03T09:12:41Z"
    name: cluster-autoscaler-status
    namespace: kube-system
    resourceVersion: "37190971"
    uid: 6aa8b9e0-231b-4e14-b291-35bdd70a39d1
kind: List
metadata:
  resourceVersion: ""
