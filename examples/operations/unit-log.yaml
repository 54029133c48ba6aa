# The end of a systemd unit's log, by default the kubelet's.
#   multipass-autoscaler operation run unit-log unit=containerd lines=50
apiVersion: diagnosis.kubediag.org/v1
kind: Operation
metadata:
  name: unit-log
spec:
  processor:
    scriptRunner:
      argKeys: [unit, lines]
      script: |
        journalctl --no-pager --output=short-iso --unit="${1:-kubelet}" --lines="${2:-20}"
