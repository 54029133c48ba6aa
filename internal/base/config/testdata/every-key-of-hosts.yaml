hosts:
- {name: here, network: eth0}
- {name: attic, ssh: me@attic.lan, command: /opt/multipass, network: br0, budget: {cpus: 8, memory: 24Gi, disk: 2Ti}}
nodeGroups:
- {name: far, hosts: [attic]}
