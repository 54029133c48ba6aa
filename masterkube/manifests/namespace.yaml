apiVersion: v1
kind: Namespace
metadata:
  name: multipass-autoscaler
  # The pod that makes a volume's directory mounts a path of its node.
  labels: {pod-security.kubernetes.io/enforce: privileged}
