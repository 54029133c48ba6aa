# The configuration of multipass-autoscaler. Every key is optional but a group's name.
# `multipass-autoscaler config check` prints what this file resolves to; docs/configuration.md lists every key.

cluster: dev                 # starts the name of every VM
image: "24.04"               # as `multipass find` lists it

## For a new cluster of `up`. One that exists keeps its version, and `serve` follows its cluster.
# kubernetesVersion: "1.36"

## For `serve`, which needs the cluster that the nodes join:
# kubeconfig: ~/.kube/dev.conf
# listen: 127.0.0.1:8086

## All VMs together. By default your clusters share half of the host's memory and 90% of its free disk.
# budget: {memory: 12Gi, disk: 100Gi}

## VMs on more machines, bridged to one network. This one is the host with no ssh.
# hosts: [{name: here, network: eth0}, {name: attic, ssh: me@attic.lan, network: br0}]

controlPlane: {cpus: 2, memory: 2Gi, disk: 10Gi}

nodeGroups:
- name: small
  min: 0
  max: 5
  cpus: 2
  memory: 2Gi
  disk: 10Gi
  ## Prepared VMs that wait for the next request. One that is asleep costs only disk; a running one joins fastest.
  standby: {running: 0, asleep: 1}
  # labels: {tier: batch}
  # taints: ["dedicated=batch:NoSchedule"]
  # pricePerHour: 0.02
  # mounts: {~/src: /src}
  # cloudInit: {packages: [nfs-common]}

## Container images that every node has before it joins.
# preloadImages: [docker.io/library/nginx:1.27]

## A controller for Ingress and Gateway API.
# ingress: true

## A port for `docker push localhost:5001/app`, and a limit for the cache of public images.
# registry: {push: 127.0.0.1:5001, cacheSize: 10Gi}

## Flags of cluster-autoscaler, without their dashes.
# autoscaler: {flags: {expander: price}}
