podClasses:
- name: web
  labels: {np.class: web, np.runDuration: 1h}
  spec:
    containers:
    - {name: app, image: app, resources: {requests: {cpu: 1}}}
- name: brief
  spec:
    restartPolicy: Never
    containers:
    - {name: app, image: app}
