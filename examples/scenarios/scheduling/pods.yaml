podClasses:
- name: 2-cpu
  labels: {np.class: 2-cpu, np.runDuration: 1h}
  spec:
    containers:
    - {name: app, image: busybox, resources: {requests: {cpu: 2}}}
- name: flaky
  labels: {np.class: flaky, np.runDuration: 2s, np.terminalPhase: Failed}
  spec:
    containers:
    - {name: app, image: busybox}
