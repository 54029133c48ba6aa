nodeClasses:
- name: medium
  count: 2
  labels: {zone: a}
  resources:
    capacity: {cpu: 4, memory: 8Gi}
    allocatable: {cpu: 4, memory: 7Gi}
