# Keeps the app of hpa.yaml busy, with one request after another for ten minutes.
# To end it sooner: kubectl delete job load
apiVersion: batch/v1
kind: Job
metadata: {name: load}
spec:
  ttlSecondsAfterFinished: 0
  template:
    spec:
      restartPolicy: OnFailure
      terminationGracePeriodSeconds: 1
      # On a worker it would keep that node from being removed.
      nodeSelector: {node-role.kubernetes.io/control-plane: ""}
      tolerations:
      - {key: node-role.kubernetes.io/control-plane, operator: Exists}
      containers:
      - name: wget
        image: busybox:1.37
        command:
        - sh
        - -c
        - |
          end=$(($(date +%s) + 600))
          while [ "$(date +%s)" -lt "$end" ]; do
            timeout 20 wget -q -O - http://burner/cgi-bin/burn || sleep 1
          done
        resources:
          requests: {cpu: 10m, memory: 16Mi}
