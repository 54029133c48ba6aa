package masterkube

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"text/template"

	"multipass-autoscaler/internal/base/manifest"
)

var (
	//go:embed scripts/address.sh
	addressScript string
	//go:embed scripts/control-plane.sh
	controlPlaneScript string
	//go:embed scripts/follow.sh
	followScript string
	//go:embed scripts/restart-system-pods.sh
	restartScript string
	//go:embed scripts/reach.sh
	reachScript string

	//go:embed manifests/kubeadm.yaml
	kubeadmTemplate string
	//go:embed manifests/coredns-patch.yaml
	coreDNSPatch string
	//go:embed manifests/flannel.yaml
	flannelTemplate string
	//go:embed manifests/metrics-server.yaml
	metricsServerManifest []byte
	//go:embed manifests/cluster-autoscaler.yaml
	autoscalerTemplate string
)

// restartScriptName is what the other scripts call restartScript.
const restartScriptName = "restart-system-pods.sh"

// render fills in a manifest. Every value goes through the function json, and so stays one value.
func render(text string, values any) ([]manifest.Object, error) {
	parsed, err := template.New("manifest").Funcs(template.FuncMap{"json": toJSON}).Parse(text)
	if err != nil {
		return nil, err
	}
	var rendered bytes.Buffer
	if err := parsed.Execute(&rendered, values); err != nil {
		return nil, err
	}
	return manifest.Parse(rendered.Bytes())
}

func toJSON(value any) (string, error) {
	data, err := json.Marshal(value)
	return string(data), err
}
