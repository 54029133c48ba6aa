# Makes a control plane as its owner would by hand, and prints the admin kubeconfig.
kubeadm init --config init.yaml --skip-token-print --skip-phases addon/coredns "$@" >&2
cat /etc/kubernetes/admin.conf
