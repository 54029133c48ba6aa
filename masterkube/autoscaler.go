package masterkube

import (
	"cmp"
	"path"

	"gopkg.in/yaml.v2"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/manifest"
	"multipass-autoscaler/internal/base/pki"
	"multipass-autoscaler/internal/service/autoscaler"
	"multipass-autoscaler/internal/service/server"
	"multipass-autoscaler/internal/tools/endpoints"
)

// The names in manifests/cluster-autoscaler.yaml.
const (
	autoscalerName     = "cluster-autoscaler"
	autoscalerSelector = "app.kubernetes.io/name=" + autoscalerName
)

// secretDir is where the autoscaler's pod has its Secret.
const secretDir = "/etc/multipass-autoscaler"

// site describes the cluster that an autoscaler runs in.
type site struct {
	version string
	// provider is where the cluster reaches us.
	provider string
	// endpoint is the API server's name, or empty where we do not know it.
	endpoint string
}

func autoscalerObjects(cfg *config.Config, at site, credentials pki.Credentials) ([]manifest.Object, error) {
	image, err := autoscaler.Image(cfg.Autoscaler, at.version)
	if err != nil {
		return nil, err
	}
	cloudConfig, err := yaml.Marshal(server.ClientConfig{
		Address: at.provider, Cert: path.Join(secretDir, "tls.crt"), Key: path.Join(secretDir, "tls.key"), CACert: path.Join(secretDir, "ca.crt"),
	})
	if err != nil {
		return nil, err
	}
	settings := autoscaler.Configured(cfg)
	values := map[string]any{
		"Namespace": settings.Namespace, "Status": settings.StatusConfigMap, "Lease": cmp.Or(cfg.Autoscaler.Flags.Last("leader-elect-resource-name"), autoscalerName),
		"Image":     image,
		"Directory": secretDir,
		"Endpoint":  at.endpoint,
		"Files": map[string][]byte{
			"cloud-config.yaml": cloudConfig, "tls.crt": credentials.Cert, "tls.key": credentials.Key, "ca.crt": credentials.CA,
		},
		"Digest": digest(string(cloudConfig) + string(credentials.Cert) + string(credentials.CA)),
		"Args": autoscaler.Args(cfg, path.Join(secretDir, "cloud-config.yaml"), config.Flags{
			"leader-elect": {"false"},
			// The pod is on the host's network.
			"address": {"127.0.0.1:8085"},
		}),
	}
	if cfg.Endpoints.Sidecar {
		values["Sidecar"], values["SidecarRules"] = endpoints.Sidecar(cfg.Endpoints)
	}
	return manifest.Render(autoscalerTemplate, values)
}
