package masterkube

import _ "embed"

var (
	//go:embed scripts/reach.sh
	reachScript string
	//go:embed manifests/flannel.yaml
	flannelTemplate string
	//go:embed manifests/metrics-server.yaml
	metricsServerManifest []byte
	//go:embed manifests/cluster-autoscaler.yaml
	autoscalerTemplate string
)
