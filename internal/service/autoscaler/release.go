package autoscaler

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"multipass-autoscaler/internal/base/config"
)

// Image returns the one that the config names, or else the release that was made for a version of
// Kubernetes, or else the newest that we know to exist.
func Image(settings config.Autoscaler, kubernetes string) (string, error) {
	const repository, newest = "registry.k8s.io/autoscaling/cluster-autoscaler", 37
	switch {
	case settings.Image != "":
		return settings.Image, nil
	case strings.Count(settings.Version, ".") == 2:
		return repository + ":v" + settings.Version, nil
	}
	release, err := version.ParseGeneric(cmp.Or(settings.Version, kubernetes))
	if err != nil {
		return "", fmt.Errorf("choosing the autoscaler's release: %w; set autoscaler.image", err)
	}
	minor := release.Minor()
	if settings.Version == "" {
		minor = min(minor, newest)
	}
	// Not every tag of the autoscaler's repository has an image.
	patch := map[uint]int{31: 5, 32: 7, 33: 6, 34: 6, 35: 2, 36: 1}[minor]
	return fmt.Sprintf("%s:v1.%d.%d", repository, minor, patch), nil
}

// CheckRelease refuses what the autoscaler that goes with the config does not have, if we know that release.
func CheckRelease(cfg *config.Config, kubernetes string, report config.Report) {
	release, err := version.ParseGeneric(cmp.Or(cfg.Autoscaler.Version, kubernetes))
	if err != nil || release.Minor() > NewestKnown || cfg.Autoscaler.Image != "" {
		return
	}
	checkFlagNames(cfg, release.Minor(), report)
	CheckOptions(cfg, release.Minor(), report)
	// From 1.35 it reads an API that came with Kubernetes 1.34, and does not start without it.
	if cluster, err := version.ParseGeneric(kubernetes); err == nil && release.Minor() >= 35 && cluster.Minor() < 34 {
		report("autoscaler.version", "needs Kubernetes 1.34 or newer, and the cluster has %s", kubernetes)
	}
}

// CheckOptions refuses the groups' settings that a minor release's protocol cannot carry.
func CheckOptions(cfg *config.Config, minor uint, report config.Report) {
	for _, group := range cfg.NodeGroups {
		if own := group.Autoscaling; minor < 33 && own != nil && (own.ZeroOrMaxNodeScaling != nil || own.IgnoreDaemonSetsUtilization != nil) {
			report(group.Key("autoscaling"), "zeroOrMaxNodeScaling and ignoreDaemonSetsUtilization need cluster-autoscaler 1.33 or newer, and this is 1.%d", minor)
		}
	}
}
