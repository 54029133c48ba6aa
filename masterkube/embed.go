package masterkube

import _ "embed"

var (
	//go:embed scripts/reach.sh
	reachScript string
	//go:embed scripts/hold-addresses.sh
	holdScript string
	//go:embed scripts/arp.py
	arpProgram string
	//go:embed manifests/namespace.yaml
	namespaceManifest string
	//go:embed manifests/storage.yaml
	storageTemplate string
	//go:embed manifests/ingress.yaml
	ingressTemplate string
	//go:embed manifests/flannel.yaml
	flannelTemplate string
	//go:embed manifests/metrics-server.yaml
	metricsServerTemplate string
	//go:embed manifests/cluster-autoscaler.yaml
	autoscalerTemplate string
)
