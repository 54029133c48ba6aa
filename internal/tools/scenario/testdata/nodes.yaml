NodeClasses:
- Name: Big
  count: 1
  labels: {spot: true, rack: 7, version: 1.30}
  resources:
    capacity: {cpu: 4, memory: 8Gi}
    allocatable: {cpu: 3.5}
- name: plain
