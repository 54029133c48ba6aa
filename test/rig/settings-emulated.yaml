# Emulated guests are slow, and slower still with more CPUs between them than the host has.
multipass: {timeouts: {launch: 30m}}
nodeGroups: [{name: small, cpus: 1}]
