package kubeadm

import (
	"context"
	"strconv"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/internal/driver/guest"
)

// APIServerPort is that of a control plane that Init has made.
const APIServerPort = "6443"

// EndpointName is the API server's name in a cluster that Init has made. It stays the same when the address moves.
func EndpointName(cfg *config.Config) string { return "control-plane." + cfg.Cluster + ".internal" }

// Init implements provider.Bootstrap. It also writes the state directory's kubeconfig.
func (b *Bootstrap) Init(ctx context.Context, vm string, exists bool) (address string, err error) {
	if address, err = b.guests.Reach(ctx, vm); err != nil {
		return "", err
	}
	if err := b.Ranges.checkApartFrom(address); err != nil && !exists {
		return "", err
	}
	run := script("control-plane", "restart-system-pods.sh")
	run.Args = b.Config.Kubeadm.InitArgs
	run.Env = map[string]string{"ENDPOINT": EndpointName(b.Config), "ADDRESS": address, "SERVICES": b.Ranges.Services, "EXISTING": strconv.FormatBool(exists)}
	addControlPlanePatches(run, b.Config.Kubeadm)
	addRegistries(run, b.Config)
	if run.Files["kubeadm.yaml"], err = initConfiguration(b.Config, vm, address, b.Ranges); err != nil {
		return "", err
	}
	adminConf, err := b.guests.Run(ctx, vm, run)
	if err != nil {
		return "", err
	}
	kubeconfig, err := hostKubeconfig(adminConf, b.Config.Cluster, address)
	if err != nil {
		return "", err
	}
	return address, statedir.WriteFile(statedir.Kubeconfig(b.StateDir), kubeconfig)
}

func addControlPlanePatches(script guest.Script, settings config.Kubeadm) {
	addPatches(script, settings)
	script.Files["patches/corednsdeployment-placement+strategic.yaml"] = guest.Source(embedded, "manifests/coredns-patch.yaml")
}

// Follow implements provider.Bootstrap.
func (b *Bootstrap) Follow(ctx context.Context, vm, endpoint string) error {
	follow := script("follow", "restart-system-pods.sh")
	follow.Env = map[string]string{"ENDPOINT": EndpointName(b.Config), "ADDRESS": endpoint}
	return b.do(ctx, vm, follow)
}
