# Emulated guests are slow, and slower still with more CPUs between them than the host has.
multipass: {timeouts: {launch: 1h}}
nodeGroups: [{name: small, cpus: 1}]
