# Fetches the programs beside Kubernetes that conda-forge has ready made.
micromamba create --quiet --yes --prefix "$PWD/env" --override-channels --channel conda-forge --no-deps coredns=1.8.4 cni-plugins=1.3.0 traefik=3.7.1
mv env/bin/{coredns,traefik} env/lib/cni "$OUT"
