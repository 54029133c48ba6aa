# What fills a node's disk?
#   multipass-autoscaler operation run disk-usage path=/var/lib/containerd
apiVersion: diagnosis.kubediag.org/v1
kind: Operation
metadata:
  name: disk-usage
spec:
  processor:
    timeoutSeconds: 120
    scriptRunner:
      argKeys: [path]
      operationResultKey: disk_usage
      script: |
        set -e
        cd "${1:-/var/lib}"
        df -h .
        echo
        du -xh --max-depth=2 "$PWD" | sort -rh | head -n 15
