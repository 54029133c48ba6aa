package masterkube

import (
	"context"
	"errors"
	"fmt"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/manifest"
	"multipass-autoscaler/internal/driver/kubeadm"
	"multipass-autoscaler/internal/driver/nodes"
	"multipass-autoscaler/internal/service/autoscaler"
)

// Check refuses a config that up or start could not apply. It makes nothing, and asks neither Multipass nor the network.
func (c Cluster) Check(ctx context.Context, mode Mode) error {
	r, err := c.readRecord()
	if err != nil && !errors.Is(err, errNoCluster) {
		return err
	}
	checks := []config.Check{checkOwnCluster, config.CheckGuests, kubeadm.CheckKubelet, kubeadm.CheckReserved}
	if c.Config.Autoscaler.Deploy {
		checks = append(checks, checkAutoscaler)
	}
	if mode != Resume {
		checks = append(checks, func(cfg *config.Config, report config.Report) { checkManifests(ctx, cfg, report) })
	}
	// A control plane that exists has read these, and they cannot be changed any more.
	if !r.initialized() {
		checks = append(checks, kubeadm.CheckInit, c.checkRoom)
	}
	if err := c.Config.Verify(append(checks, kubeadm.CheckJoinArgs)...); err != nil || r == nil {
		return err
	}
	return r.allows(c.Config, mode)
}

func checkOwnCluster(cfg *config.Config, report config.Report) {
	if cfg.Kubeconfig != "" {
		report("kubeconfig", "names a cluster that exists; use `multipass-autoscaler serve` for that, or remove the key")
	} else if cfg.Context != "" {
		report("context", "has no effect without kubeconfig; remove it")
	}
}

func checkAutoscaler(cfg *config.Config, report config.Report) {
	if cfg.AdvertiseAddress != "" && cfg.Listen == "" {
		report("advertiseAddress", "nothing would listen there; remove the key, as the autoscaler reaches the provider through SSH, or set listen too")
	}
	autoscaler.CheckFlags(cfg, report)
	autoscaler.CheckRelease(cfg, cfg.KubernetesVersion, report)
}

func checkManifests(ctx context.Context, cfg *config.Config, report config.Report) {
	for i, source := range cfg.Manifests {
		if config.IsURL(source) {
			continue
		}
		if _, err := manifest.ReadSource(ctx, source); err != nil {
			report(fmt.Sprintf("manifests[%d]", i), "%v", err)
		}
	}
}

func (c Cluster) checkRoom(_ *config.Config, report config.Report) {
	if finding := c.checkBudget(); finding.fatal {
		report("budget", "%s. %s", finding.Detail, finding.Fix)
	}
}

// CheckServed is for serve.
func CheckServed(cfg *config.Config, report config.Report) {
	if cfg.Ingress {
		report("ingress", "is for a cluster that `up` makes; remove it, and install a controller yourself")
	}
	if cfg.Kubeconfig == "" {
		report("kubeconfig", "is required by serve, which never uses your current context; to make a new cluster, run `up`")
	} else if _, err := nodes.RESTConfig(cfg.Kubeconfig, cfg.Context); err != nil {
		report("kubeconfig", "%v", err)
	}
}
